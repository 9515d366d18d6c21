// Keeps the cache within its limit: hands changes to the store, and evicts what the store has.
#include <stdlib.h>

#include "base/fault.h"
#include "base/memory.h"
#include "state/entries.h"

// Shares of the limit. Changes and frozen changes together must leave something to evict.
static const double CHECKPOINT_SHARE = 0.3;
static const double SPILL_SHARE = 0.42;
static const double SPILL_SHARE_WITHOUT_CHECKPOINTS = 0.8;

enum { KEEP_UNDO_BYTES = 1024 * 1024 };
// Going through the slots in order would crowd the ones just ahead, where probing then crawls.
static const size_t EVICTION_STRIDE = 0x9e3779b1;

static bool changes_exceed(const state_cache *self, double share) {
    return (double)self->changes.bytes > share * (double)self->settings.limit_bytes;
}

// Once the frozen changes are stored, their entries are clean, and deletions need none.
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
        if (item->replaced) {
            entry_free(self, item);
        } else if (!item->present) {
            uint32_t hash = table_hash(&self->table, item->space, item->bytes, item->key_length);
            entry_drop(self,
                       table_find(&self->table, hash, item->space, item->bytes, item->key_length));
        }
    }
    self->frozen.count = 0;
}

bool cache_take_spilled(state_cache *self) {
    bool spilled = self->has_spilled;
    self->has_spilled = false;
    return spilled;
}

size_t cache_freeze(state_cache *self) {
    thaw(self);
    entry_list emptied = {self->frozen.items, 0, self->frozen.capacity, 0};
    self->frozen = self->changes;
    self->changes = emptied;
    self->epoch += self->frozen.count > 0;
    self->frozen_count = self->frozen.count;
    self->committing = true;
    return self->frozen.count;
}

void cache_frozen_rows(const state_cache *self, state_row *rows) {
    for (size_t i = 0; i < self->frozen_count; i++) {
        const entry *item = self->frozen.items[i];
        rows[i] = (state_row){self->settings.keyspaces[item->space].id, item->bytes,
                              item->present ? entry_value(item) : NULL, item->key_length,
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
    if (store_put_rows(data, rows, count, self->settings.durable, &self->failure)) {
        return store_commit(data, &self->failure);
    }
    store_rollback(data);
    return false;
}

// One event can change more than fits, as when it closes millions of windows, and no checkpoint can
// be cut in the middle of it. The last one is awaited first, or it would confirm these rows.
static void spill(state_cache *self) {
    store_end_reading(self->reader);
    pthread_mutex_lock(&self->lock);
    while (self->committing) pthread_cond_wait(&self->released, &self->lock);
    pthread_mutex_unlock(&self->lock);
    thaw(self);
    if (self->failed) return;
    size_t count = cache_freeze(self);
    state_row *rows = memory_resize(NULL, count, sizeof *rows);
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
        if (item == NULL || entry_is_pinned(self, item)) continue;
        if (item->used || self->settings.keyspaces[item->space].resident) {
            item->used = false;
        } else {
            entry_drop(self, slot);
        }
    }
}

void cache_settle(state_cache *self) {
    buffer_reset(&self->undo, KEEP_UNDO_BYTES);
    thaw(self);
    double share = self->settings.durable ? SPILL_SHARE : SPILL_SHARE_WITHOUT_CHECKPOINTS;
    // The frozen changes may be over their share too, if one row is large.
    bool pinned_too_much = self->frozen.count > 0 && self->changes.count > 0 &&
                           self->frozen.bytes + self->changes.bytes > self->settings.limit_bytes;
    if ((changes_exceed(self, share) || pinned_too_much) && !self->failed) spill(self);
    if (self->bytes > self->settings.limit_bytes) evict(self);
}

void cache_rest(state_cache *self) {
    store_end_reading(self->reader);
}

bool cache_wants_checkpoint(const state_cache *self) {
    return self->settings.durable && changes_exceed(self, CHECKPOINT_SHARE);
}
