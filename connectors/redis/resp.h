// Writes commands as Redis reads them. Each argument goes with its length, so it can hold any
// bytes.
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum { RESP_MAX_DIGITS = 20 };

static inline size_t resp_digits(char *out, uint64_t number) {
    size_t count = 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10) count++;
    for (size_t i = count; i-- > 0; number /= 10) out[i] = (char)('0' + number % 10);
    return count;
}

static inline void resp_head(buffer *out, char kind, size_t count) {
    char *at = buffer_reserve(out, RESP_MAX_DIGITS + 3);
    *at++ = kind;
    at += resp_digits(at, count);
    *at++ = '\r';
    *at++ = '\n';
    out->length = (size_t)(at - out->data);
}

static inline void resp_add(buffer *out, const char *bytes, size_t length) {
    resp_head(out, '$', length);
    buffer_append(out, bytes, length);
    buffer_append(out, "\r\n", 2);
}

static inline void resp_add_text(buffer *out, const char *text) {
    resp_add(out, text, strlen(text));
}

static inline void resp_add_number(buffer *out, uint64_t number) {
    char digits[RESP_MAX_DIGITS];
    resp_add(out, digits, resp_digits(digits, number));
}

// Exactly this many arguments must be added next.
static inline void resp_begin(buffer *out, const char *command, size_t argument_count) {
    resp_head(out, '*', argument_count + 1);
    resp_add_text(out, command);
}
