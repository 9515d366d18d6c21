// Who owns a key, and how the rows of a timed keyspace are named.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/bytes.h"

enum { MAX_KEY_SUFFIX_BYTES = 255 };

// The same throughout a process, but seeded, which keeps chosen keys from colliding. Its top bit is
// clear. High bits pick the key's worker, and low ones its place in that worker's cache.
uint32_t key_hash(const char *key, size_t length);

static inline uint32_t key_owner(uint32_t hash, uint32_t worker_count) {
    return (uint32_t)((uint64_t)hash * worker_count >> 31);
}

// A row that is due at a time. These sort by time, then key, then suffix.
typedef struct timed_key {
    int64_t due_ms;
    const char *key;
    size_t key_length;
    const char *suffix; // tells apart the rows that one key has at one time
    size_t suffix_length;
} timed_key;

// Replaces `out` with: the time, big-endian with its sign flipped; key; NUL; suffix; its length.
void timed_key_write(buffer *out, const timed_key *parts);
// The parts point into `bytes`.
timed_key timed_key_read(const char *bytes, size_t length);

#define TIME_SIGN ((uint64_t)1 << 63)

static inline int64_t timed_key_due(const char *bytes) {
    return (int64_t)(bytes_rank(bytes, sizeof(uint64_t)) ^ TIME_SIGN);
}
