// The C face of cctz, which reads the IANA time zone database. Any thread may call.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct time_zone time_zone;

typedef struct zone_offset {
    int32_t seconds;          // east of UTC
    const char *abbreviation; // lasts as long as the process
} zone_offset;

// The epoch seconds that a wall clock reading can mean. They differ only if a change of offset
// skipped or repeated that reading.
typedef struct zone_instants {
    int64_t by_old_offset;
    int64_t change;
    int64_t by_new_offset;
} zone_instants;

// NULL if the file is no zone. cctz remembers each path for good, even a wrong one.
time_zone *tzdb_load(const char *path);
time_zone *tzdb_fixed(int32_t offset_seconds);
void tzdb_free(time_zone *self);

// In both, a NULL zone is UTC. `wall_seconds` counts from 1970-01-01 00:00 on the zone's clocks.
zone_offset tzdb_offset(const time_zone *self, int64_t epoch_seconds);
zone_instants tzdb_instants(const time_zone *self, int64_t wall_seconds);

#ifdef __cplusplus
}
#endif
