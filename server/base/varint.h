// Whole numbers in seven bits to a byte, low ones first.
#pragma once

#include <stdint.h>

#include "base/buffer.h"

static inline void varint_write(buffer *out, uint64_t number) {
    char *to = buffer_reserve(out, 10);
    for (; number >= 0x80; number >>= 7) *to++ = (char)(number | 0x80);
    *to++ = (char)number;
    out->length = (size_t)(to - out->data);
}

static inline void varint_write_signed(buffer *out, int64_t number) {
    varint_write(out, ((uint64_t)number << 1) ^ (uint64_t)(number >> 63));
}

// Reading past the end gives zeros and sets `damaged`.
typedef struct value_reader {
    const char *at;
    const char *end;
    bool damaged;
} value_reader;

static inline uint64_t varint_read(value_reader *self) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && self->at < self->end; shift += 7) {
        unsigned char byte = (unsigned char)*self->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return number;
    }
    self->damaged = true;
    return 0;
}

static inline int64_t varint_read_signed(value_reader *self) {
    uint64_t number = varint_read(self);
    return (int64_t)(number >> 1) ^ -(int64_t)(number & 1);
}

// NULL, and damage, if there are not that many.
static inline const char *value_take_bytes(value_reader *self, uint64_t length) {
    self->damaged |= length > (uint64_t)(self->end - self->at);
    if (self->damaged) return nullptr;
    self->at += length;
    return self->at - length;
}

// A text that ends with a NUL. NULL, and damage, if there is none.
static inline const char *value_take_text(value_reader *self) {
    return value_take_bytes(self, strnlen(self->at, (size_t)(self->end - self->at)) + 1);
}
