// UTF-8 text that may be damaged. A byte that is no part of a valid sequence counts as a character
// of its own, and is kept unless the function says otherwise. Any thread may call.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

// The length of the valid character at `offset`, or 0.
int unicode_decode(const char *text, size_t length, size_t offset, int32_t *code);
// False for a surrogate, or a number outside Unicode.
bool unicode_encode(buffer *out, int32_t code);

size_t unicode_count(const char *text, size_t length);
// The offset `count` characters after `offset`, or `length`.
size_t unicode_skip(const char *text, size_t length, size_t offset, size_t count);
// The offset of the first invalid byte, or `length`.
size_t unicode_valid_length(const char *text, size_t length);
// Appends the text, with `replacement` for each invalid byte.
void unicode_mend(buffer *out, const char *text, size_t length, const char *replacement,
                  size_t replacement_length);

// By Unicode's rules for no language in particular.
void unicode_upper(buffer *out, const char *text, size_t length);
void unicode_lower(buffer *out, const char *text, size_t length);
