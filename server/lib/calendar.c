#include "lib/calendar.h"

#include <stddef.h>

enum { LAST_YEAR = 9999, DAYS_IN_400_YEARS = 146097, DAYS_FROM_YEAR_0_TO_1970 = 719528 };

static bool is_leap(int year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

int calendar_year_length(int year) {
    return 365 + is_leap(year);
}

// The day on which the year starts, counted from 1970-01-01.
static int64_t year_start(int64_t year) {
    int64_t leap_years_before =
        floor_divide(year + 3, 4) - floor_divide(year + 99, 100) + floor_divide(year + 399, 400);
    return year * 365 + leap_years_before - DAYS_FROM_YEAR_0_TO_1970;
}

// Takes month 13 too.
static int days_before_month(int year, int month) {
    static const int DAYS[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    return DAYS[month - 1] + (month > 2 && is_leap(year));
}

bool calendar_covers(double ms) {
    return ms >= (double)(year_start(0) * MS_PER_DAY) &&
           ms < (double)(year_start(LAST_YEAR + 1) * MS_PER_DAY);
}

static void split_date(int64_t days, time_parts *out) {
    // The mean length of a year gives one that is off by one at most.
    int year = (int)floor_divide((days + DAYS_FROM_YEAR_0_TO_1970) * 400, DAYS_IN_400_YEARS);
    year += (days >= year_start(year + 1)) - (days < year_start(year));
    int day_of_year = (int)(days - year_start(year));
    int month = day_of_year / 32 + 1;
    month += day_of_year >= days_before_month(year, month + 1);
    out->year = year;
    out->month = month;
    out->day = day_of_year - days_before_month(year, month) + 1;
    out->yearday = day_of_year + 1;
    int64_t since_a_monday = days + 3;
    out->weekday = (int)(since_a_monday - floor_divide(since_a_monday, 7) * 7) + 1;
}

void calendar_split(int64_t ms, const time_zone *zone, time_parts *out) {
    out->offset = tzdb_offset(zone, floor_divide(ms, 1000));
    int64_t wall_ms = ms + (int64_t)out->offset.seconds * 1000;
    int64_t days = floor_divide(wall_ms, MS_PER_DAY);
    int of_day = (int)(wall_ms - days * MS_PER_DAY);
    split_date(days, out);
    out->hour = of_day / 3600000;
    out->minute = of_day / 60000 % 60;
    out->second = of_day / 1000 % 60;
    out->millisecond = of_day % 1000;
}

static bool check_range(const char *name, int value, int lowest, int highest, error *err) {
    if (value >= lowest && value <= highest) return true;
    error_set(err, "%s %d is not between %d and %d", name, value, lowest, highest);
    return false;
}

bool calendar_check(const time_parts *parts, error *err) {
    int year = parts->year;
    int month = parts->month;
    return check_range("year", year, 0, LAST_YEAR, err) &&
           check_range("month", month, 1, 12, err) &&
           check_range("day", parts->day, 1,
                       days_before_month(year, month + 1) - days_before_month(year, month), err) &&
           check_range("hour", parts->hour, 0, 23, err) &&
           check_range("minute", parts->minute, 0, 59, err) &&
           check_range("second", parts->second, 0, 59, err) &&
           check_range("millisecond", parts->millisecond, 0, 999, err);
}

int64_t calendar_join(const time_parts *parts, const time_zone *zone) {
    int64_t days =
        year_start(parts->year) + days_before_month(parts->year, parts->month) + parts->day - 1;
    int64_t wall_seconds = ((days * 24 + parts->hour) * 60 + parts->minute) * 60 + parts->second;
    return tzdb_instants(zone, wall_seconds).by_old_offset * 1000 + parts->millisecond;
}

// When the zone's clocks reached `wall_ms`. If they did twice: the last time up to `latest_ms`,
// or failing that the first.
static int64_t reached_at(int64_t wall_ms, int64_t latest_ms, const time_zone *zone) {
    int64_t wall_seconds = floor_divide(wall_ms, 1000);
    int64_t fraction = wall_ms - wall_seconds * 1000;
    zone_instants found = tzdb_instants(zone, wall_seconds);
    if (found.by_old_offset > found.by_new_offset) return found.change * 1000;
    int64_t second_time = found.by_new_offset * 1000 + fraction;
    return second_time <= latest_ms ? second_time : found.by_old_offset * 1000 + fraction;
}

int64_t calendar_floor(int64_t ms, int64_t size_ms, int64_t origin_ms, const time_zone *zone) {
    int64_t wall_ms = ms + (int64_t)tzdb_offset(zone, floor_divide(ms, 1000)).seconds * 1000;
    int64_t start = floor_divide(wall_ms - origin_ms, size_ms) * size_ms + origin_ms;
    // A repeated hour is two hours, but a day whose midnight is repeated is one day.
    return reached_at(start, size_ms < MS_PER_DAY ? ms : INT64_MIN, zone);
}

int64_t calendar_floor_months(int64_t ms, int months, const time_zone *zone) {
    time_parts now;
    calendar_split(ms, zone, &now);
    time_parts start = {.year = now.year, .month = now.month - (now.month - 1) % months, .day = 1};
    return reached_at(calendar_join(&start, nullptr), INT64_MIN, zone);
}
