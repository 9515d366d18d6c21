// Epoch milliseconds to and from the Gregorian calendar. Any thread may call. A NULL zone is UTC.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "lib/tzdb.h"

enum { MS_PER_DAY = 86400000 };

typedef struct time_parts {
    int32_t year, month, day, hour, minute, second, millisecond;
    // The rest follow from the above and the zone.
    int32_t weekday; // 1 is Monday
    int32_t yearday; // from 1
    zone_offset offset;
} time_parts;

// Whether the time is in the years 0 to 9999, in UTC. The other functions take only such times.
bool calendar_covers(double ms);
int calendar_year_length(int year);

void calendar_split(int64_t ms, const time_zone *zone, time_parts *out);
// Refuses a date or a time of day that does not exist.
bool calendar_check(const time_parts *parts, error *err);
// Takes checked parts. A reading that the zone's clocks skipped or repeated gets the offset from
// before that change.
int64_t calendar_join(const time_parts *parts, const time_zone *zone);

// The start of the stretch that holds `ms`, when the zone's wall time is cut each `size_ms`, with
// one cut at `origin_ms`.
int64_t calendar_floor(int64_t ms, int64_t size_ms, int64_t origin_ms, const time_zone *zone);
// Likewise for stretches of 1, 3 or 12 months.
int64_t calendar_floor_months(int64_t ms, int months, const time_zone *zone);

// Division that rounds down, for times before 1970 too.
static inline int64_t floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}
