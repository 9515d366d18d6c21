// One worker's share of the state: a write-back cache of byte strings over the store.
//
// A change stays in memory until it is folded (store/keyed.h). At a checkpoint the worker's changes
// are frozen and the committer reads them in place, while the worker goes on and copies any that it
// changes again. Unless a function says otherwise, it is called by the worker, or by the committer
// at a barrier.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "store/keyed.h"

// A keyspace as all workers know it. Functions name one by its place in the list.
typedef struct keyspace {
    int64_t id;
    bool timed;    // its keys are timed keys, and the earliest can be asked for
    bool resident; // its rows are never evicted, and do not count towards the limit
    bool empty;    // in the store, when the pipeline started
} keyspace;

typedef struct cache_settings {
    store *store;
    const keyspace *keyspaces;
    size_t keyspace_count;
    uint32_t worker;
    uint32_t worker_count;
    size_t limit_bytes;
    bool durable; // otherwise there are no checkpoints, and the store only takes what does not fit
} cache_settings;

typedef struct state_cache state_cache;

state_cache *cache_new(const cache_settings *settings, error *err);
void cache_free(state_cache *self);
// After a failure to read or write the store, answers are wrong and must not be used.
const error *cache_failure(const state_cache *self);

// NULL if there is no such row. The value is valid until the next call.
const char *cache_get(state_cache *self, uint32_t space, const char *key, size_t key_length,
                      size_t *length);
// A NULL value deletes the row. Returns whether that changed anything.
bool cache_put(state_cache *self, uint32_t space, const char *key, size_t key_length,
               const char *value, size_t length);
// Hints that a key's rows in keyspaces from `space` on will be wanted: first that they will be, and
// a little later that they soon will. Memory is far slower than a step, and this hides the wait.
void cache_expect(const state_cache *self, uint32_t space, uint32_t key_hash, bool soon);
// Whether such hints are worth their cost.
bool cache_is_large(const state_cache *self, uint32_t space);
// The earliest of this worker's rows in a timed keyspace, if it is due by then.
bool cache_first_due(state_cache *self, uint32_t space, int64_t by_ms, state_row *out);

// Changes since the last cache_settle can be taken back to a mark.
size_t cache_mark(const state_cache *self);
void cache_rollback(state_cache *self, size_t mark);
// Makes the changes final, and comes back within the limit. For that it may wait for the committer,
// and write to the store.
void cache_settle(state_cache *self);
// Before the worker turns to other work.
void cache_rest(state_cache *self);
bool cache_wants_fold(const state_cache *self);

typedef struct cache_size {
    size_t bytes; // apart from resident rows
    size_t rows;
    bool has_timed_rows; // or may have, in the store
} cache_size;

cache_size cache_measure(const state_cache *self);

typedef struct cache_backlog {
    size_t changed;   // rows, since the last freeze
    size_t unfolded;  // and since the last fold
    bool has_spilled; // rows have been written provisionally since then
    bool is_full;
} cache_backlog;

// At a barrier.
cache_backlog cache_count(const state_cache *self);
// At a barrier. Freezes the changed rows, or all unfolded ones, and returns their number.
size_t cache_freeze(state_cache *self, bool fold);
// Committer, after cache_freeze, while the worker runs. Fills in that many rows.
void cache_frozen_rows(const state_cache *self, state_row *rows);
// Committer, once for each cache_freeze: the rows are no longer needed, and are stored if
// `written`.
void cache_release(state_cache *self, bool written);
