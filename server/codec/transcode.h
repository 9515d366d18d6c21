// Turns text of another encoding into UTF-8, with iconv. One thread uses a transcoder at a time.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct transcoder transcoder;

transcoder *transcoder_new(const char *encoding, error *err);
void transcoder_free(transcoder *self);
// Moves the text of `in` to the end of `out`, but for a last character that is incomplete, unless
// `at_end`. Bytes that are no character become the byte FF, which UTF-8 never has, and their
// values as "\x81". So the event that holds them is refused, and shows what they were.
void transcoder_run(transcoder *self, buffer *in, buffer *out, bool at_end);
