// Turns stored bytes into the text that they hold: decompresses them, then converts the encoding.
// One thread uses a decoder at a time.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "codec/format.h"

typedef struct decoder decoder;

// With `by_marks`, the first bytes decide what is not given: gzip, zstd, and UTF-16.
// `encoding` (or NULL) must outlive the decoder.
decoder *decoder_new(compression kind, const char *encoding, bool by_marks);
void decoder_free(decoder *self);

// Where to append stored bytes, once `decoder_run` gives nothing more.
buffer *decoder_input(decoder *self);
// Appends about a batch of text at most. `at_end` says that no more input will come.
bool decoder_run(decoder *self, buffer *out, bool at_end, error *err);
// Frees what is not needed while there is no input.
void decoder_rest(decoder *self);

// Whether the stored bytes have proved to be the text, so that the decoder can be left out.
bool decoder_is_plain(const decoder *self);
// Whether the input so far stops inside a compressed frame, a character or a mark.
bool decoder_is_holding(const decoder *self);
