// The inside of the cache: entries, the table that finds them and the heaps that order them.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/bytes.h"
#include "base/prefetch.h"
#include "state/cache.h"
#include "state/evicted.h"

// While an entry is frozen, the committer reads its lengths, `space`, `present` and bytes.
typedef struct entry {
    uint32_t key_length;
    uint32_t value_length;
    uint32_t value_room;
    uint32_t epoch;        // in which it was last changed; 0 if the store's own row is the same
    uint32_t change_place; // in `changes`, during that epoch
    uint32_t heap_place;
    uint16_t space;
    bool present;  // otherwise it records that there is no row
    bool stored;   // a change: the store or its journal may have the row
    bool used;     // since eviction last looked
    bool replaced; // frozen, and no longer in the table
    char bytes[];  // the key, then the value
} entry;

typedef struct __attribute__((packed)) table_slot {
    uint32_t hash;
    entry *item; // NULL if the slot is free
} table_slot;

// Open addressing, with linear probing.
typedef struct entry_table {
    table_slot *slots;
    size_t capacity; // a power of two
    size_t count;
} entry_table;

void table_init(entry_table *self);

// The slot that holds the key, or the free one in which it belongs.
static inline table_slot *table_find(const entry_table *self, uint32_t hash, uint32_t space,
                                     const char *key, size_t length) {
    for (size_t at = hash;; at++) {
        table_slot *slot = &self->slots[at & (self->capacity - 1)];
        const entry *item = slot->item;
        if (item == nullptr ||
            (slot->hash == hash && item->space == space && item->key_length == length &&
             bytes_equal(item->bytes, key, length))) {
            return slot;
        }
    }
}

// For a key's rows in this many keyspaces, from the one that the hash is for.
void table_prefetch_entries(const entry_table *self, uint32_t hash, uint32_t space_count);
// Both may move the other slots.
void table_fill(entry_table *self, table_slot *slot, uint32_t hash, entry *item);
void table_vacate(entry_table *self, table_slot *slot);

typedef struct heap_item {
    uint64_t start[2]; // of the key, so that few comparisons have to reach the entry
    entry *item;
} heap_item;

typedef struct entry_heap {
    heap_item *items;
    size_t count;
    size_t capacity;
} entry_heap;

void heap_add(entry_heap *self, entry *item);
void heap_remove(entry_heap *self, const entry *item);

typedef struct cached_space {
    entry_heap heap; // timed: the present entries
    bool all_loaded; // timed: the heap lacks none; or else none that sorts before `unloaded_from`
    buffer unloaded_from;
    size_t entry_count;
    uint32_t usual_offset; // what its last row added to the hash of the key
} cached_space;

typedef struct entry_list {
    entry **items;
    size_t count;
    size_t capacity;
} entry_list;

struct state_cache {
    cache_settings settings;
    store *reader;
    cached_space *spaces;
    entry_table table;
    size_t bytes; // of the entries that count towards the limit
    size_t eviction_place;
    evicted_filter evicted; // its memory is taken off the limit
    uint32_t epoch;
    uint32_t frozen_epoch;
    entry_list changes; // of this epoch
    entry_list frozen;
    size_t frozen_count; // as the committer knows it
    bool is_folding;     // the frozen entries are all those of earlier epochs, not of the last one
    size_t unfolded_count; // of the entries with an epoch, apart from those that are being folded
    size_t unfolded_bytes;
    size_t folding_bytes;
    buffer undo;
    buffer loaded;
    bool has_spilled;
    bool failed;
    error failure;

    pthread_mutex_t lock;
    pthread_cond_t released;
    atomic_bool committing; // between cache_freeze and cache_release
    bool written;           // as cache_release was told
};

static inline const char *entry_value(const entry *self) {
    return self->bytes + self->key_length;
}

static inline bool entry_is_frozen(const state_cache *cache, const entry *self) {
    if (self->epoch == 0 || cache->frozen.count == 0) return false;
    return cache->is_folding ? self->epoch != cache->epoch : self->epoch == cache->frozen_epoch;
}

// cache.c
uint32_t row_hash(state_cache *self, uint32_t space, const char *key, size_t length);
void entry_free(state_cache *self, entry *item);
// Takes a clean entry out of the cache.
void entry_drop(state_cache *self, table_slot *slot);
