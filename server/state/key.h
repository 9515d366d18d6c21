// Who owns a key, and how the rows of a timed keyspace are named.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

enum { KEY_GROUPS = 4096, MAX_KEY_SUFFIX_BYTES = 255 };

// Keys fall into fixed groups, and each group belongs to one worker.
uint32_t key_group(const char *key, size_t length);

static inline uint32_t group_owner(uint32_t group, uint32_t worker_count) {
    return group * worker_count / KEY_GROUPS;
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
int64_t timed_key_due(const char *bytes);
