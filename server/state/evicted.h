// A Bloom filter over the hashes of evicted rows. In a keyspace that began empty, a row that is in
// neither the cache nor this filter does not exist, which spares most new keys a read of the store.
// As it fills up, it only spares fewer.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Zeroed, it holds nothing, and needs `words` before anything is added.
typedef struct evicted_filter {
    uint64_t *words;
    size_t word_count;
} evicted_filter;

typedef struct evicted_place {
    uint64_t *word;
    uint64_t bits;
} evicted_place;

// A hash's bits share a word, so that a look costs one cache miss.
static inline evicted_place evicted_place_of(const evicted_filter *self, uint32_t hash) {
    enum { BITS_PER_HASH = 4 };
    uint64_t mixed = hash * 0x9e3779b97f4a7c15;
    evicted_place place = {&self->words[(mixed >> 32) * self->word_count >> 32]};
    for (int i = 0; i < BITS_PER_HASH; i++)
        place.bits |= (uint64_t)1 << (mixed >> (8 + 6 * i) & 63);
    return place;
}

static inline void evicted_add(evicted_filter *self, uint32_t hash) {
    evicted_place place = evicted_place_of(self, hash);
    *place.word |= place.bits;
}

static inline bool evicted_may_have(const evicted_filter *self, uint32_t hash) {
    if (self->words == nullptr) return false;
    evicted_place place = evicted_place_of(self, hash);
    return (*place.word & place.bits) == place.bits;
}
