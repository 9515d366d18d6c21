// JSON strings: bytes to their quoted form, and back.
#pragma once

#include <stddef.h>

#include "base/buffer.h"

// Appends `text` in quotes. If it is not UTF-8, appends nothing and returns false.
bool json_write_string(buffer *out, const char *text, size_t length);
// The same, with U+FFFD in place of bytes that are not UTF-8. For messages, not for data.
void json_write_message(buffer *out, const char *text, size_t length);
// The same as json_write_string, but if it is not UTF-8, bytes 80 to FF become \udc80 to \udcff.
void json_write_bytes(buffer *out, const char *text, size_t length);

// The length of the escape that starts at `text`, or 0 if JSON has no such escape.
size_t json_escape_length(const char *text, size_t available);
// Appends what stands between the quotes of a valid string. Half a surrogate pair gives U+FFFD.
void json_unescape(buffer *out, const char *text, size_t length);
// The same, but it undoes json_write_bytes.
void json_unescape_bytes(buffer *out, const char *text, size_t length);

static inline bool json_is_space(char byte) {
    return (unsigned char)byte <= ' ' &&
           (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t');
}
