// The inside of a layout, for the parser and the formatter.
#pragma once

#include "lib/time_text.h"

typedef struct time_field {
    char directive; // the letter after "%", with synonyms folded; 0 for a literal
    char literal;
    char padding;   // '0', ' ', '-' for none, or 0 for the directive's own
    uint8_t digits; // of a fraction
    bool dot;       // "%.f"
    bool colon;     // "%:z"
} time_field;

struct time_layout {
    time_field *fields;
    size_t count;
    size_t capacity;
};

extern const char *const MONTH_NAMES[12];
extern const char *const WEEKDAY_NAMES[7]; // from Monday
