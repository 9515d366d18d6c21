#include "lib/tzdb.h"

#include <cctz/time_zone.h>

struct time_zone {
    cctz::time_zone rules;
};

time_zone *tzdb_load(const char *path) {
    cctz::time_zone rules;
    return cctz::load_time_zone(path, &rules) ? new time_zone{rules} : nullptr;
}

time_zone *tzdb_fixed(int32_t offset_seconds) {
    return new time_zone{cctz::fixed_time_zone(cctz::seconds(offset_seconds))};
}

void tzdb_free(time_zone *self) {
    delete self;
}

zone_offset tzdb_offset(const time_zone *self, int64_t epoch_seconds) {
    if (self == nullptr) return {0, "UTC"};
    auto found = self->rules.lookup(cctz::time_point<cctz::seconds>(cctz::seconds(epoch_seconds)));
    return {found.offset, found.abbr};
}

zone_instants tzdb_instants(const time_zone *self, int64_t wall_seconds) {
    if (self == nullptr) return {wall_seconds, wall_seconds, wall_seconds};
    auto found = self->rules.lookup(cctz::civil_second(1970, 1, 1, 0, 0, wall_seconds));
    return {found.pre.time_since_epoch().count(), found.trans.time_since_epoch().count(),
            found.post.time_since_epoch().count()};
}
