// Where something stands in the one order in which a batch would run on a single thread.
//
// The head holds the record's number and, at the first level, how many things it had emitted. What
// a message or timer causes has its position, with more added to the tail.
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/bytes.h"

// Points into whatever holds the tail.
typedef struct position {
    uint64_t head;
    const char *tail;
    size_t tail_length;
} position;

// A position that holds its own tail. Zeroed, it is the start of the batch.
typedef struct place {
    uint64_t head;
    buffer tail;
} place;

#define HEAD_END UINT64_MAX
enum { NO_RECORD = -1 };

static inline uint64_t head_of_record(uint32_t index) {
    return ((uint64_t)index + 1) << 32;
}

// NO_RECORD at the start of the batch, where the passing of time is handled.
static inline int64_t record_of_head(uint64_t head) {
    return (int64_t)(head >> 32) - 1;
}

static inline int position_compare(position a, position b) {
    if (a.head != b.head) return a.head < b.head ? -1 : 1;
    return bytes_compare(a.tail, a.tail_length, b.tail, b.tail_length);
}

static inline position position_of(const place *self) {
    return (position){self->head, self->tail.data, self->tail.length};
}

static inline void place_set(place *self, position to) {
    self->head = to.head;
    self->tail.length = 0;
    buffer_append(&self->tail, to.tail, to.tail_length);
}

// Leads to the nth thing that this causes. Its first byte is below 0xFF, so timers come after.
static inline void tail_add_ordinal(buffer *tail, uint32_t ordinal) {
    enum { LONG_ORDINAL = 0xf0 };
    buffer_append_byte(tail, (char)(ordinal < LONG_ORDINAL ? ordinal : LONG_ORDINAL));
    uint32_t big_endian = __builtin_bswap32(ordinal);
    if (ordinal >= LONG_ORDINAL) buffer_append(tail, &big_endian, sizeof big_endian);
}

// Leads to the timers of one keyspace that this makes due.
static inline void tail_add_keyspace(buffer *tail, uint32_t space) {
    const char step[] = {(char)0xff, (char)(space >> 8), (char)space};
    buffer_append(tail, step, sizeof step);
}

// Leads to one of those timers. Zeros are escaped, so that no key is the start of another.
static inline void tail_add_key(buffer *tail, const char *key, size_t length) {
    char *to = buffer_reserve(tail, 2 * length + 2);
    for (size_t i = 0; i < length; i++) {
        *to++ = key[i];
        if (key[i] == '\0') *to++ = 1;
    }
    *to++ = '\0';
    *to++ = '\0';
    tail->length = (size_t)(to - tail->data);
}
