// What the text of a time says, between the parser and the calendar.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "lib/calendar.h"

typedef enum day_half { HALF_UNSAID, HALF_AM, HALF_PM } day_half;

typedef struct time_reading {
    time_parts parts; // unchecked; `weekday` is 0 unless the text gives it
    bool has_year, has_month, has_yearday, has_offset, has_epoch;
    day_half half;
    int64_t epoch_seconds; // without its sign, which covers the fraction too
    bool is_before_epoch;
    const char *abbreviation; // such as "CET"; points into the text
    size_t abbreviation_length;
} time_reading;

// The one instant that the reading means. Changes `self` on the way.
bool time_reading_resolve(time_reading *self, const time_zone *zone, int64_t *ms, error *err);
