// The encoding of values in state and between workers. It is part of the store's format: a change
// needs a new format version. Counts and lengths are varints, seven bits to a byte, low ones first.
//
// A row of state is: the step's version, two signed varints for times, and one value.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

typedef enum value_tag {
    VALUE_NULL,
    VALUE_FALSE,
    VALUE_TRUE,
    VALUE_TOMBSTONE,
    VALUE_INTEGER, // a signed varint
    VALUE_DOUBLE,  // eight bytes
    VALUE_STRING,  // length, bytes
    VALUE_DIGITS,  // length, the digits of an exact integer
    VALUE_JSON,    // a length of four bytes, and a decoded object or array as its text
    VALUE_PATCHED, // count; a VALUE_JSON; that many keys and values to set, which JSON cannot hold
    VALUE_TABLE,   // item count, pair count; the items from 1; the other keys and values
    VALUE_ARRAY,   // the same, for a table that is marked as an array
    VALUE_RECORD,  // the counts; the type's name as a VALUE_STRING; the rest, in field order
    VALUE_TIME,    // stands before the value of a record's time field
} value_tag;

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
