// Writes gzip members or zstd frames, both called frames here. Frames that follow each other read
// as one stream, so a file may be cut, or added to, wherever one ends.
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"
#include "codec/format.h"

// One thread uses it at a time.
typedef struct compressor compressor;

// `kind` is not COMPRESSION_NONE.
compressor *compressor_new(compression kind, error *err);
void compressor_free(compressor *self);
// Takes all the bytes, and appends to `out` what is ready. `end_frame` brings out the rest; with
// nothing taken since the last end, that is a frame with no content.
bool compressor_write(compressor *self, const char *bytes, size_t length, bool end_frame,
                      buffer *out, error *err);
