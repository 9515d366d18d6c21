#include <ctype.h>
#include <strings.h>

#include "lib/time_layout.h"
#include "lib/time_reading.h"
#include "lib/zone.h"

enum { LONGEST_ABBREVIATION = 6, EPOCH_DIGITS = 15 };

typedef struct parser {
    const char *start, *at, *end;
    time_reading reading;
    error *err;
} parser;

// 0 past the end.
static int peek(const parser *self, ptrdiff_t ahead) {
    return ahead < self->end - self->at ? (unsigned char)self->at[ahead] : 0;
}

static bool take(parser *self, char byte) {
    bool found = self->at < self->end && *self->at == byte;
    self->at += found;
    return found;
}

static bool take_word(parser *self, const char *word, size_t length) {
    if ((size_t)(self->end - self->at) < length || strncasecmp(self->at, word, length) != 0) {
        return false;
    }
    self->at += length;
    return true;
}

static void skip_spaces(parser *self) {
    while (isspace(peek(self, 0))) self->at++;
}

static bool expected(const parser *self, const char *what) {
    if (self->at == self->end) return error_set(self->err, "expected %s at the end", what);
    return error_set(self->err, "expected %s at byte %td", what, self->at - self->start + 1);
}

static bool read_literal(parser *self, char byte) {
    return take(self, byte) || expected(self, (char[]){'"', byte, '"', 0});
}

static bool read_number(parser *self, int fewest, int most, const char *what, int32_t *out) {
    int count = 0;
    for (*out = 0; count < most && isdigit(peek(self, count)); count++) {
        *out = *out * 10 + self->at[count] - '0';
    }
    if (count < fewest) return expected(self, what);
    self->at += count;
    return true;
}

// Digits past the third are dropped.
static bool read_fraction(parser *self) {
    if (!isdigit(peek(self, 0))) return expected(self, "a fraction of a second");
    self->reading.parts.millisecond = 0;
    for (int unit = 100; isdigit(peek(self, 0)); unit /= 10) {
        self->reading.parts.millisecond += (*self->at++ - '0') * unit;
    }
    return true;
}

static bool read_optional_fraction(parser *self) {
    if ((peek(self, 0) != '.' && peek(self, 0) != ',') || !isdigit(peek(self, 1))) return true;
    self->at++;
    return read_fraction(self);
}

// An abbreviation, an offset, or both as in "GMT+0100".
static bool read_zone(parser *self) {
    time_reading *reading = &self->reading;
    ptrdiff_t letters = 0;
    while (letters < LONGEST_ABBREVIATION && isalpha(peek(self, letters))) letters++;
    if (letters > 0) {
        reading->abbreviation = self->at;
        reading->abbreviation_length = (size_t)letters;
        self->at += letters;
    }
    size_t length =
        zone_read_offset(self->at, (size_t)(self->end - self->at), &reading->parts.offset.seconds);
    self->at += length;
    reading->has_offset |= length > 0;
    return letters > 0 || length > 0 || expected(self, "an offset such as Z or +01:00");
}

// A whole name or its first three letters. Counts from 1.
static bool read_name(parser *self, const char *const *names, int count, const char *what,
                      int32_t *out) {
    for (int i = 0; i < count; i++) {
        if (take_word(self, names[i], strlen(names[i])) || take_word(self, names[i], 3)) {
            *out = i + 1;
            return true;
        }
    }
    return expected(self, what);
}

static bool read_half(parser *self) {
    if (take_word(self, "am", 2)) {
        self->reading.half = HALF_AM;
    } else if (take_word(self, "pm", 2)) {
        self->reading.half = HALF_PM;
    }
    return self->reading.half != HALF_UNSAID || expected(self, "AM or PM");
}

static bool read_epoch(parser *self) {
    self->reading.is_before_epoch = take(self, '-');
    if (!isdigit(peek(self, 0))) return expected(self, "seconds since 1970");
    int64_t seconds = 0;
    for (int i = 0; i < EPOCH_DIGITS && isdigit(peek(self, 0)); i++) {
        seconds = seconds * 10 + (*self->at++ - '0');
    }
    self->reading.has_epoch = true;
    self->reading.epoch_seconds = seconds;
    return true;
}

static bool read_weekday_number(parser *self) {
    if (peek(self, 0) < '0' || peek(self, 0) > '7') return expected(self, "a day of the week");
    self->reading.parts.weekday = (*self->at++ - '0' + 6) % 7 + 1;
    return true;
}

static bool read_short_year(parser *self) {
    int32_t *year = &self->reading.parts.year;
    if (!read_number(self, 2, 2, "a year of two digits", year)) return false;
    *year += *year < 69 ? 2000 : 1900;
    return true;
}

// Seconds may bring a fraction that the format does not mention.
static bool read_implied_fraction(parser *self, const time_field *next) {
    return (next != nullptr && next->literal == peek(self, 0)) || read_optional_fraction(self);
}

// `next` is NULL for the last field.
static bool read_field(parser *self, const time_field *field, const time_field *next) {
    time_reading *reading = &self->reading;
    time_parts *parts = &reading->parts;
    char directive = field->directive;
    reading->has_year |= directive == 'Y' || directive == 'y';
    reading->has_month |= directive == 'm' || directive == 'b' || directive == 'B';
    reading->has_yearday |= directive == 'j';
    if (field->padding == ' ' || isspace((unsigned char)field->literal)) skip_spaces(self);
    switch (directive) {
    case 0:
        return isspace((unsigned char)field->literal) || read_literal(self, field->literal);
    case 'Y':
        return read_number(self, 4, 4, "a year of four digits", &parts->year);
    case 'y':
        return read_short_year(self);
    case 'm':
        return read_number(self, 1, 2, "a month", &parts->month);
    case 'd':
        return read_number(self, 1, 2, "a day", &parts->day);
    case 'j':
        return read_number(self, 1, 3, "a day of the year", &parts->yearday);
    case 'H':
    case 'I':
        return read_number(self, 1, 2, "an hour", &parts->hour);
    case 'M':
        return read_number(self, 1, 2, "minutes", &parts->minute);
    case 'S':
        return read_number(self, 1, 2, "seconds", &parts->second) &&
               read_implied_fraction(self, next);
    case 's':
        return read_epoch(self) && read_implied_fraction(self, next);
    case 'f':
        return field->dot ? read_optional_fraction(self) : read_fraction(self);
    case 'a':
    case 'A':
        return read_name(self, WEEKDAY_NAMES, 7, "a day's name", &parts->weekday);
    case 'b':
    case 'B':
        return read_name(self, MONTH_NAMES, 12, "a month's name", &parts->month);
    case 'p':
    case 'P':
        return read_half(self);
    case 'u':
    case 'w':
        return read_weekday_number(self);
    default:
        return read_zone(self);
    }
}

static bool read_layout(parser *self, const time_layout *layout) {
    for (size_t i = 0; i < layout->count; i++) {
        const time_field *field = &layout->fields[i];
        if (!read_field(self, field, i + 1 < layout->count ? field + 1 : nullptr)) return false;
    }
    return true;
}

static bool read_time_of_day(parser *self, bool has_colons) {
    time_parts *parts = &self->reading.parts;
    if (!read_number(self, has_colons ? 1 : 2, 2, "an hour", &parts->hour) ||
        (has_colons && !read_literal(self, ':')) ||
        !read_number(self, 2, 2, "minutes", &parts->minute)) {
        return false;
    }
    if (has_colons ? !take(self, ':') : !isdigit(peek(self, 0))) return true;
    return read_number(self, 2, 2, "seconds", &parts->second) && read_optional_fraction(self);
}

static bool read_rfc3339(parser *self) {
    time_parts *parts = &self->reading.parts;
    self->reading.has_year = self->reading.has_month = true;
    // Digits alone could be any number, so ISO 8601's compact form needs its T.
    bool is_compact = isdigit(peek(self, 4)) && peek(self, 8) == 'T';
    char separator = peek(self, 4) == '/' ? '/' : '-';
    if (!read_number(self, 4, 4, "a year of four digits", &parts->year) ||
        (!is_compact && !read_literal(self, separator)) ||
        !read_number(self, 2, 2, "a month of two digits", &parts->month) ||
        (!is_compact && !read_literal(self, separator)) ||
        !read_number(self, 2, 2, "a day of two digits", &parts->day)) {
        return false;
    }
    if (self->at == self->end) return true;
    if (!take(self, 'T') && !take(self, 't') && !take(self, ' ')) {
        return expected(self, "\"T\" or a space");
    }
    if (!read_time_of_day(self, !is_compact)) return false;
    skip_spaces(self);
    return self->at == self->end || read_zone(self);
}

bool time_parse(const char *text, size_t length, const time_layout *layout, const time_zone *zone,
                int64_t *ms, error *err) {
    parser self = {.start = text, .at = text, .end = text + length, .err = err};
    self.reading.parts = (time_parts){.year = 1970, .month = 1, .day = 1};
    skip_spaces(&self);
    while (self.end > self.at && isspace((unsigned char)self.end[-1])) self.end--;
    if (!(layout == nullptr ? read_rfc3339(&self) : read_layout(&self, layout))) return false;
    if (self.at < self.end) return expected(&self, "the end");
    return time_reading_resolve(&self.reading, zone, ms, err);
}
