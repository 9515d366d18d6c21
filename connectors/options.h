// A connector's options. It declares them once, as a list of `option_spec`; the script's values are
// checked against that list at load, and reach the connector as `options`, which never change.
#pragma once

#include <stddef.h>

// A spec may allow several types, joined with `|`.
typedef enum option_type {
    OPTION_TEXT = 1 << 0,
    OPTION_TEXT_LIST = 1 << 1,
    OPTION_BOOLEAN = 1 << 2,
    OPTION_COUNT = 1 << 3,    // a whole number from 0
    OPTION_SIZE = 1 << 4,     // a number of bytes or text such as "64MB"; arrives as bytes
    OPTION_DURATION = 1 << 5, // text such as "5s"; arrives as milliseconds
    OPTION_FUNCTION = 1 << 6, // stays in Lua; the connector only learns that it was given
    OPTION_VALUES = 1 << 7,   // a list that stays in Lua; arrives as its length
} option_type;

// A spec may have several roles, joined with `|`.
typedef enum option_role { FOR_SOURCE = 1, FOR_SINK = 2, FOR_BOTH = 3, FOR_CLIENT = 4 } option_role;

// A list of specs ends with a zeroed one. A name such as "roll.time" is a member of a table.
// "config.*" stands for any member; those arrive as text, also if they are numbers or booleans.
typedef struct option_spec {
    const char *name;
    unsigned types;
    option_role role;
} option_spec;

typedef struct option {
    char *name;
    option_type type; // each item of a list is an option of its own, with type OPTION_TEXT_LIST
    char *text;       // NULL unless it is text; ends with a NUL, and may hold others
    size_t length;
    double number; // 0 or 1 for a boolean
} option;

typedef struct options {
    option *items;
    size_t count;
} options;

// Each copies what it is given.
void options_add_text(options *self, const char *name, option_type type, const char *text,
                      size_t length);
void options_add_number(options *self, const char *name, option_type type, double number);
void options_copy(options *self, const options *original);
// In any order, but for the items of a list.
bool options_equal(const options *a, const options *b);
void options_free(options *self);

// The next option called `name` after `previous` (NULL to start), or NULL.
const option *option_next(const options *self, const char *name, const option *previous);
// Each gives `fallback` if the option is absent or of another type.
const char *option_text(const options *self, const char *name, const char *fallback);
double option_number(const options *self, const char *name, double fallback);
bool option_flag(const options *self, const char *name, bool fallback);
