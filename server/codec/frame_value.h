// Finds the end of one JSON value, or of the damage that stands in its place.
#pragma once

#include "codec/frame_step.h"

typedef struct json_extent {
    size_t length;
    uint64_t lines;      // line ends within it
    size_t indent;       // of its last line, if it has several
    const char *problem; // NULL if its brackets and quotes are sound
    bool truncated;      // it runs into the end of the input
} json_extent;

// The text starts with the value. Returns false if more bytes are needed.
bool frame_value(framer *self, const char *text, size_t length, bool in_array, json_extent *out);

static inline bool json_is_blank(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static inline bool json_is_opener(char byte) {
    return byte == '{' || byte == '[';
}

static inline bool json_is_closer(char byte) {
    return byte == '}' || byte == ']';
}
