// Reads gzip members or zstd frames, both called frames here, as one stream.
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"
#include "codec/format.h"

// Zeroed but for `kind`, it is ready. One thread uses it at a time.
typedef struct decompressor {
    compression kind;
    bool in_frame; // the input so far stops inside a frame
    void *context;
} decompressor;

// Appends at most `room` bytes to `out`, and moves `*at` past the part of `in` that it used.
// If it appends nothing, it has used all of `in`.
bool decompressor_run(decompressor *self, const buffer *in, size_t *at, buffer *out, size_t room,
                      error *err);
// Gives back its memory. Between frames it can be used again afterwards.
void decompressor_release(decompressor *self);
