// Keeps the cache within its limit: hands changes to the store, and evicts what the store has.
#include <stdlib.h>

#include "base/fault.h"
#include "base/memory.h"
#include "state/entries.h"

// Shares of the limit that may be unfolded. Something must be left to evict.
static const double FOLD_SHARE = 0.55;
static const double SPILL_SHARE = 0.8;
static const double PINNED_SHARE = 0.9; // with what is being folded

enum { KEEP_UNDO_BYTES = 1024 * 1024 };
// Going through the slots in order would crowd the ones just ahead, where probing then crawls.
static const size_t EVICTION_STRIDE = 0x9e3779b1;

static bool exceeds(const state_cache *self, size_t bytes, double share) {
    return (double)bytes > share * (double)self->settings.limit_bytes;
}

static void prefetch_ahead(const entry_list *list, size_t count, size_t at) {
    enum { ENTRIES_AHEAD = 16 };
    if (at + ENTRIES_AHEAD < count) __builtin_prefetch(list->items[at + ENTRIES_AHEAD]);
}

// Once the frozen changes are folded, their entries are clean, and deletions need none.
static void thaw(state_cache *self) {
    if (self->frozen.count == 0 || self->committing) return;
    if (!self->written) {
        if (!self->failed) error_set(&self->failure, "a checkpoint failed");
        self->failed = true;
        return;
    }
    store_end_reading(self->reader);
    for (size_t i = 0; i < self->frozen.count; i++) {
        entry *item = self->frozen.items[i];
        prefetch_ahead(&self->frozen, self->frozen.count, i);
        if (item->replaced) {
            entry_free(self, item);
        } else if (self->is_folding && item->present) {
            item->epoch = 0;
        } else if (self->is_folding) {
            uint32_t hash = row_hash(self, item->space, item->bytes, item->key_length);
            entry_drop(self,
                       table_find(&self->table, hash, item->space, item->bytes, item->key_length));
        }
    }
    self->frozen.count = self->folding_bytes = 0;
}

cache_backlog cache_count(const state_cache *self) {
    return (cache_backlog){self->changes.count, self->unfolded_count, self->has_spilled,
                           cache_wants_fold(self)};
}

// The journaled entries are on no list, which would have to be kept up at every change.
static void gather_unfolded(state_cache *self) {
    enum { SLOTS_AHEAD = 32 };
    const entry_table *table = &self->table;
    entry_list *frozen = &self->frozen;
    frozen->items =
        memory_grow(frozen->items, &frozen->capacity, self->unfolded_count, sizeof(entry *));
    frozen->count = 0;
    for (size_t i = 0; i < table->capacity; i++) {
        entry *item = table->slots[i].item;
        const entry *ahead = table->slots[(i + SLOTS_AHEAD) & (table->capacity - 1)].item;
        __builtin_prefetch(ahead != nullptr ? (const void *)ahead : table);
        if (item != nullptr && item->epoch != 0) frozen->items[frozen->count++] = item;
    }
}

size_t cache_freeze(state_cache *self, bool fold) {
    thaw(self);
    entry_list emptied = {self->frozen.items, 0, self->frozen.capacity};
    self->frozen = self->changes;
    self->changes = emptied;
    if (fold && self->unfolded_count > self->frozen.count) gather_unfolded(self);
    if (fold) {
        self->folding_bytes = self->unfolded_bytes;
        self->unfolded_count = self->unfolded_bytes = 0;
        self->has_spilled = false;
    }
    self->is_folding = fold;
    self->frozen_epoch = self->epoch;
    self->epoch = self->epoch % UINT32_MAX + 1;
    self->frozen_count = self->frozen.count;
    self->committing = true;
    return self->frozen.count;
}

void cache_frozen_rows(const state_cache *self, state_row *rows) {
    for (size_t i = 0; i < self->frozen_count; i++) {
        const entry *item = self->frozen.items[i];
        prefetch_ahead(&self->frozen, self->frozen_count, i);
        rows[i] = (state_row){self->settings.keyspaces[item->space].id, item->bytes,
                              item->present ? entry_value(item) : nullptr, item->key_length,
                              item->value_length};
    }
}

void cache_release(state_cache *self, bool written) {
    pthread_mutex_lock(&self->lock);
    self->written = written;
    self->committing = false;
    pthread_cond_signal(&self->released);
    pthread_mutex_unlock(&self->lock);
}

static bool write_rows(state_cache *self, const state_row *rows, size_t count) {
    store *data = self->settings.store;
    if (!store_begin(data, &self->failure)) return false;
    bool provisional = self->settings.durable;
    if (store_put_rows_fairly(data, rows, count, &provisional, &self->failure)) {
        return store_commit(data, &self->failure);
    }
    store_rollback(data);
    return false;
}

static void await_committer(state_cache *self) {
    store_end_reading(self->reader);
    pthread_mutex_lock(&self->lock);
    while (self->committing) pthread_cond_wait(&self->released, &self->lock);
    pthread_mutex_unlock(&self->lock);
    thaw(self);
}

// One event can change more than fits, as when it closes millions of windows, and no checkpoint can
// be cut in the middle of it. The last one is awaited first, or it would confirm these rows.
static void spill(state_cache *self) {
    await_committer(self);
    if (self->failed) return;
    size_t count = cache_freeze(self, true);
    state_row *rows = memory_resize(nullptr, count, sizeof *rows);
    cache_frozen_rows(self, rows);
    self->failed = !write_rows(self, rows, count);
    self->has_spilled = true;
    free(rows);
    fault_pass(FAULT_STATE_SPILLED);
    cache_release(self, !self->failed);
    thaw(self);
}

static void evict(state_cache *self) {
    entry_table *table = &self->table;
    for (size_t left = 2 * table->capacity; left > 0 && self->bytes > self->settings.limit_bytes;
         left--) {
        self->eviction_place += EVICTION_STRIDE;
        table_slot *slot = &table->slots[self->eviction_place & (table->capacity - 1)];
        entry *item = slot->item;
        if (item == nullptr || item->epoch != 0) continue;
        if (item->used || self->settings.keyspaces[item->space].resident) {
            item->used = false;
        } else {
            entry_drop(self, slot);
        }
    }
}

void cache_settle(state_cache *self) {
    if (self->undo.capacity > KEEP_UNDO_BYTES) buffer_free(&self->undo);
    self->undo.length = 0;
    if (self->frozen.count > 0) thaw(self);
    if (!exceeds(self, self->bytes, SPILL_SHARE) || self->failed) return;
    if (exceeds(self, self->unfolded_bytes + self->folding_bytes, PINNED_SHARE))
        await_committer(self);
    if (exceeds(self, self->unfolded_bytes, SPILL_SHARE)) spill(self);
    if (self->bytes > self->settings.limit_bytes) evict(self);
}

void cache_rest(state_cache *self) {
    store_end_reading(self->reader);
}

bool cache_wants_fold(const state_cache *self) {
    return self->settings.durable && exceeds(self, self->unfolded_bytes, FOLD_SHARE);
}

cache_size cache_measure(const state_cache *self) {
    cache_size size = {self->bytes, self->table.count};
    for (size_t i = 0; i < self->settings.keyspace_count; i++) {
        const cached_space *space = &self->spaces[i];
        size.has_timed_rows |=
            self->settings.keyspaces[i].timed && (space->heap.count > 0 || !space->all_loaded);
    }
    return size;
}
