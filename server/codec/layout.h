// What surrounds encoded events in a file or stream: the header row, or the brackets and commas of
// a JSON array. Output is any number of (opening, body) pairs, and then one ending.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "codec/format.h"

// These numbers are stored.
typedef enum layout_state {
    LAYOUT_EMPTY = 0,
    LAYOUT_BEGUN = 1,
    LAYOUT_MID_LINE = 2, // someone else's last line lacks its newline
} layout_state;

typedef struct layout {
    format format;
    layout_state state;
} layout;

typedef struct span {
    const char *data;
    size_t length;
} span;

// Whether encoded events are a body as they stand.
static inline bool layout_is_verbatim(format kind) {
    return kind != FORMAT_JSON;
}

// Adds `count` encoded events, which have the given lengths, to a body.
void layout_add(format kind, buffer *body, span events, const uint32_t *lengths, size_t count);
// What to write before a body of `body_length` bytes. The layout then counts it as written.
span layout_open(layout *self, span header, size_t body_length);
span layout_ending(const layout *self);

// A finished file is as long as its frame plus the size of each event.
size_t layout_frame_size(format kind, size_t header_length);
size_t layout_event_size(format kind, size_t encoded_length);
