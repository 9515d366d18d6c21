// Hints that hide the wait for memory, or for a line that another core's cache holds.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Past this, the processor has noticed the stream by itself.
enum { CACHE_LINE_BYTES = 64, MAX_PREFETCHED_BYTES = 1024 };

static inline void prefetch_to_read(const void *start, size_t length) {
    if (length > MAX_PREFETCHED_BYTES) length = MAX_PREFETCHED_BYTES;
    for (size_t at = 0; at < length; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)start + at);
    __builtin_prefetch((const char *)start + length);
}

// The bytes begin `ahead` of `base`, and need not be inside its block.
static inline void prefetch_to_write(const void *base, size_t ahead, size_t length) {
    if (length > MAX_PREFETCHED_BYTES) length = MAX_PREFETCHED_BYTES;
    for (size_t at = 0; at < length; at += CACHE_LINE_BYTES) {
        __builtin_prefetch((const char *)base + ahead + at, 1);
    }
}
