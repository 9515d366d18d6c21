// Bytes as ASCII text, and back: hex, base64 and percent escapes. Each function appends to `out`.
// Any thread may call.
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

void armor_hex(buffer *out, const char *bytes, size_t length);

// RFC 4648. The URL-safe form has no padding.
void armor_base64(buffer *out, const char *bytes, size_t length, bool url_safe);
// Takes either alphabet, with or without padding, and skips white space.
bool unarmor_base64(buffer *out, const char *text, size_t length, error *err);

// Escapes all but the unreserved characters of RFC 3986.
void armor_percent(buffer *out, const char *bytes, size_t length);
// A "%" without two hex digits stands for itself, as it does in browsers.
void unarmor_percent(buffer *out, const char *text, size_t length, bool plus_is_space);
