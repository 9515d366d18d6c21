// Turns a script's values into bytes. Lua puts the value in item 1 of the encoder's anchor table
// and calls through the FFI (see lua/neap/encoder.lua). An encoder belongs to one VM.
#pragma once

#include "base/buffer.h"

typedef struct encoder encoder;

typedef enum encode_result {
    ENCODE_DONE,
    ENCODE_FAILED,    // see encoder_problem
    ENCODE_NEEDS_LUA, // some table has `to_json` or `to_bytes`; apply them, and say `converted`
} encode_result;

// `anchor` is the address of the table that lua/neap/encoder.lua describes; it outlives the
// encoder.
encoder *encoder_new(const void *anchor);
void encoder_free(encoder *self);
const char *encoder_problem(encoder *self);

// Appends the anchored value in the encoding of state.
encode_result encoder_write_value(encoder *self, buffer *out);
// Appends the anchored value as JSON. On any other result, `out` is as it was.
encode_result encoder_write_json(encoder *self, buffer *out, bool converted);
