#include "lib/time_layout.h"

#include <stdlib.h>

#include "base/memory.h"

const char *const MONTH_NAMES[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
const char *const WEEKDAY_NAMES[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                      "Friday", "Saturday", "Sunday"};

static const char READ_AND_WRITTEN[] = "YymdjHIMSfpPaAbBuwzZs";
static const char ONLY_WRITTEN[] = "CGVUW";

static const char *const SHORTHANDS[128] = {
    ['F'] = "%Y-%m-%d", ['T'] = "%H:%M:%S",    ['D'] = "%m/%d/%y",
    ['R'] = "%H:%M",    ['r'] = "%I:%M:%S %p", ['c'] = "%a %b %e %H:%M:%S %Y",
    ['x'] = "%m/%d/%y", ['X'] = "%H:%M:%S",    ['n'] = "\n",
    ['t'] = "\t",
};

static const time_field SYNONYMS[128] = {
    ['%'] = {.literal = '%'},
    ['h'] = {.directive = 'b'},
    ['e'] = {.directive = 'd', .padding = ' '},
    ['k'] = {.directive = 'H', .padding = ' '},
    ['l'] = {.directive = 'I', .padding = ' '},
    ['L'] = {.directive = 'f', .digits = 3},
    ['f'] = {.directive = 'f', .digits = 6},
    ['N'] = {.directive = 'f', .digits = 9},
};

static void add(time_layout *self, time_field field) {
    self->fields = memory_grow(self->fields, &self->capacity, self->count + 1, sizeof field);
    self->fields[self->count++] = field;
}

// `at` is just past a "%". Returns the place of the directive's letter, which may be `end`.
static const char *read_modifiers(const char *at, const char *end, time_field *out) {
    if (at < end && (*at == '-' || *at == '_' || *at == '0')) {
        out->padding = (char)(*at == '_' ? ' ' : *at);
        at++;
    }
    if (at < end && *at == ':') out->colon = true, at++;
    if (at < end && *at == '.') out->dot = true, at++;
    if (at < end && *at >= '1' && *at <= '9') out->digits = (uint8_t)(*at++ - '0');
    return at;
}

// Completes a field that holds its modifiers. False if the letter is unknown or does not take them.
static bool resolve(time_field *field, char letter) {
    time_field meant = SYNONYMS[(int)letter];
    if (meant.directive == 0 && meant.literal == 0) {
        if (!strchr(READ_AND_WRITTEN, letter) && !strchr(ONLY_WRITTEN, letter)) return false;
        meant.directive = letter;
    }
    if (field->colon && meant.directive != 'z') return false;
    if ((field->dot || field->digits > 0) && meant.directive != 'f') return false;
    field->directive = meant.directive;
    field->literal = meant.literal;
    if (field->padding == 0) field->padding = meant.padding;
    if (field->digits == 0) field->digits = field->dot ? 3 : meant.digits;
    return true;
}

static bool add_format(time_layout *self, const char *at, size_t length, bool for_parsing,
                       error *err) {
    for (const char *end = at + length; at < end; at++) {
        if (*at != '%') {
            add(self, (time_field){.literal = *at});
            continue;
        }
        const char *start = at;
        time_field field = {};
        at = read_modifiers(at + 1, end, &field);
        if (at == end) return error_set(err, "it ends inside a directive; %%%% is a percent sign");
        bool is_ascii = *at != 0 && (unsigned char)*at < COUNT_OF(SHORTHANDS);
        const char *shorthand = is_ascii && at == start + 1 ? SHORTHANDS[(int)*at] : nullptr;
        if (shorthand != nullptr) {
            add_format(self, shorthand, strlen(shorthand), for_parsing, err);
        } else if (!is_ascii || !resolve(&field, *at)) {
            return error_set(err, "%.*s is not a directive", (int)(at - start) + is_ascii, start);
        } else if (for_parsing && strchr(ONLY_WRITTEN, *at)) {
            return error_set(err, "%%%c can be written but not parsed", *at);
        } else {
            add(self, field);
        }
    }
    return true;
}

time_layout *time_layout_new(const char *format, size_t length, bool for_parsing, error *err) {
    // Catches "YYYY-MM-DD", and a zone given in the place of the format.
    if (memchr(format, '%', length) == nullptr) {
        error_set(err, "it has no directive, as \"%%Y-%%m-%%d\" has; nil stands for RFC 3339");
        return nullptr;
    }
    time_layout *self = memory_zeroed(1, sizeof *self);
    if (add_format(self, format, length, for_parsing, err)) return self;
    time_layout_free(self);
    return nullptr;
}

void time_layout_free(time_layout *self) {
    free(self->fields);
    free(self);
}
