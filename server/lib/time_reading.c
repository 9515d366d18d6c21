#include "lib/time_reading.h"

#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "lib/time_layout.h"

// How far ahead of the clock a date without a year may be. It allows for any zone, and for skew.
enum { DAYS_AHEAD = 7 };

// The names of RFC 2822.
static const struct {
    const char *name;
    int hours;
} ABBREVIATIONS[] = {{"Z", 0},    {"UTC", 0},  {"GMT", 0},  {"UT", 0},   {"EST", -5}, {"EDT", -4},
                     {"CST", -6}, {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}};

static bool abbreviation_is(const time_reading *self, const char *name) {
    return strlen(name) == self->abbreviation_length &&
           strncasecmp(name, self->abbreviation, self->abbreviation_length) == 0;
}

// The zone's own names come first: in Asia/Shanghai, CST is not Chicago's.
static bool resolve_abbreviation(time_reading *self, const time_zone *zone, error *err) {
    zone_instants found =
        tzdb_instants(zone, floor_divide(calendar_join(&self->parts, nullptr), 1000));
    self->parts.offset = tzdb_offset(zone, found.by_old_offset);
    if (abbreviation_is(self, self->parts.offset.abbreviation)) return true;
    self->parts.offset = tzdb_offset(zone, found.by_new_offset);
    if (abbreviation_is(self, self->parts.offset.abbreviation)) return true;
    for (size_t i = 0; i < COUNT_OF(ABBREVIATIONS); i++) {
        self->parts.offset.seconds = ABBREVIATIONS[i].hours * 3600;
        if (abbreviation_is(self, ABBREVIATIONS[i].name)) return true;
    }
    return error_set(err, "the offset of %.*s is unknown; pass the zone that uses this name",
                     (int)self->abbreviation_length, self->abbreviation);
}

// Syslog writes no year: take the latest in which the date has come.
static void supply_year(time_parts *parts) {
    time_parts limit;
    calendar_split(clock_wall_ms() + (int64_t)DAYS_AHEAD * MS_PER_DAY, nullptr, &limit);
    bool is_later =
        parts->month != limit.month ? parts->month > limit.month : parts->day > limit.day;
    parts->year = limit.year - is_later;
    while (parts->month == 2 && parts->day == 29 && calendar_year_length(parts->year) == 365) {
        parts->year--;
    }
}

static bool apply_yearday(time_parts *parts, error *err) {
    if (parts->yearday < 1 || parts->yearday > calendar_year_length(parts->year)) {
        return error_set(err, "%d has no day %d", parts->year, parts->yearday);
    }
    time_parts date = {.year = parts->year, .month = 1, .day = parts->yearday};
    calendar_split(calendar_join(&date, nullptr), nullptr, &date);
    parts->month = date.month;
    parts->day = date.day;
    return true;
}

static bool apply_half(time_parts *parts, day_half half, error *err) {
    if (half == HALF_AM ? parts->hour > 12 : parts->hour == 0) {
        return error_set(err, "hour %d is not %s", parts->hour, half == HALF_AM ? "AM" : "PM");
    }
    if (parts->hour <= 12) parts->hour = parts->hour % 12 + (half == HALF_PM ? 12 : 0);
    return true;
}

static bool check_weekday(const time_parts *parts, error *err) {
    time_parts actual;
    calendar_split(calendar_join(parts, nullptr), nullptr, &actual);
    if (actual.weekday == parts->weekday) return true;
    return error_set(err, "that date is a %s, not a %s", WEEKDAY_NAMES[actual.weekday - 1],
                     WEEKDAY_NAMES[parts->weekday - 1]);
}

static bool settle_parts(time_reading *self, error *err) {
    time_parts *parts = &self->parts;
    if (self->has_month && !self->has_year) supply_year(parts);
    if (self->has_yearday && !self->has_month && !apply_yearday(parts, err)) return false;
    if (self->half != HALF_UNSAID && !apply_half(parts, self->half, err)) return false;
    if (!calendar_check(parts, err)) return false;
    bool has_date = self->has_year && (self->has_month || self->has_yearday);
    return parts->weekday == 0 || !has_date || check_weekday(parts, err);
}

static bool resolve_parts(time_reading *self, const time_zone *zone, int64_t *ms, error *err) {
    time_parts *parts = &self->parts;
    bool is_leap_second = parts->second == 60;
    parts->second -= is_leap_second;
    if (!settle_parts(self, err)) return false;
    if (!self->has_offset && self->abbreviation != nullptr) {
        if (!resolve_abbreviation(self, zone, err)) return false;
        self->has_offset = true;
    }
    *ms = self->has_offset ? calendar_join(parts, nullptr) - (int64_t)parts->offset.seconds * 1000
                           : calendar_join(parts, zone);
    if (!is_leap_second) return true;
    *ms += 1000;
    if ((*ms - parts->millisecond) % MS_PER_DAY == 0) return true;
    return error_set(err, "second 60 exists only at the end of a UTC day");
}

bool time_reading_resolve(time_reading *self, const time_zone *zone, int64_t *ms, error *err) {
    if (self->has_epoch) {
        *ms = self->epoch_seconds * 1000 + self->parts.millisecond;
        if (self->is_before_epoch) *ms = -*ms;
    } else if (!resolve_parts(self, zone, ms, err)) {
        return false;
    }
    return calendar_covers((double)*ms) || error_set(err, "it is outside the years 0 to 9999");
}
