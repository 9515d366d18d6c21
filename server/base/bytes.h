// The order of byte strings.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read as little-endian");

static inline int bytes_compare(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t shared = a_length < b_length ? a_length : b_length;
    int order = shared > 0 ? memcmp(a, b, shared) : 0;
    return order != 0 ? order : (a_length > b_length) - (a_length < b_length);
}

// The first eight bytes, with zeros for any that are missing.
static inline uint64_t bytes_word(const char *bytes, size_t length) {
    uint64_t word = 0;
    if (length >= sizeof word) {
        memcpy(&word, bytes, sizeof word);
    } else if (length >= sizeof(uint32_t)) {
        uint32_t head;
        uint32_t tail;
        memcpy(&head, bytes, sizeof head);
        memcpy(&tail, bytes + length - sizeof tail, sizeof tail);
        word = head | (uint64_t)tail << (8 * (length - sizeof tail));
    } else {
        for (size_t i = 0; i < length; i++) word |= (uint64_t)(unsigned char)bytes[i] << (8 * i);
    }
    return word;
}

// The same, as a number that sorts as they do.
static inline uint64_t bytes_rank(const char *bytes, size_t length) {
    return __builtin_bswap64(bytes_word(bytes, length));
}

static inline bool bytes_equal(const char *a, const char *b, size_t length) {
    if (bytes_word(a, length) != bytes_word(b, length)) return false;
    return length <= sizeof(uint64_t) || memcmp(a, b, length) == 0;
}
