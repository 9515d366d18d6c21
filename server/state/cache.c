// Reading and changing rows. Eviction and writing are in cache_flush.c.
#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "state/entries.h"
#include "state/key.h"

enum { ROWS_PER_LOAD = 512, FEW_ENTRIES = 2048, LIMIT_PER_FILTER = 8 };

state_cache *cache_new(const cache_settings *settings, error *err) {
    store *reader = store_open_reader(settings->store, err);
    if (reader == nullptr) return nullptr;
    state_cache *self = memory_apart(1, sizeof *self);
    self->settings = *settings;
    self->reader = reader;
    self->epoch = 1;
    self->spaces = memory_apart(settings->keyspace_count, sizeof(cached_space));
    for (size_t i = 0; i < settings->keyspace_count; i++) {
        self->spaces[i].all_loaded = settings->keyspaces[i].empty;
    }
    table_init(&self->table);
    pthread_mutex_init(&self->lock, nullptr);
    pthread_cond_init(&self->released, nullptr);
    return self;
}

void cache_free(state_cache *self) {
    if (self == nullptr) return;
    for (size_t i = 0; i < self->frozen.count; i++) {
        if (self->frozen.items[i]->replaced) free(self->frozen.items[i]);
    }
    for (size_t i = 0; i < self->table.capacity; i++) free(self->table.slots[i].item);
    for (size_t i = 0; i < self->settings.keyspace_count; i++) {
        free(self->spaces[i].heap.items);
        buffer_free(&self->spaces[i].unloaded_from);
    }
    store_close_reader(self->settings.store, self->reader);
    free(self->table.slots);
    free(self->evicted.words);
    free(self->spaces);
    free(self->changes.items);
    free(self->frozen.items);
    buffer_free(&self->undo);
    buffer_free(&self->loaded);
    pthread_cond_destroy(&self->released);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

const error *cache_failure(const state_cache *self) {
    return self->failed ? &self->failure : nullptr;
}

static bool is_timed(const state_cache *self, uint32_t space) {
    return self->settings.keyspaces[space].timed;
}

// One key's rows in neighbouring keyspaces get neighbouring slots, and so share a cache line. A
// timed row is most often due when the last one was, which lets cache_expect guess its slot.
uint32_t row_hash(state_cache *self, uint32_t space, const char *key, size_t length) {
    if (!is_timed(self, space)) return key_hash(key, length) + space;
    timed_key parts = timed_key_read(key, length);
    uint32_t offset = (uint32_t)((uint64_t)parts.due_ms * 0x9e3779b97f4a7c15 >> 32);
    if (parts.suffix_length > 0) offset += key_hash(parts.suffix, parts.suffix_length);
    self->spaces[space].usual_offset = offset;
    return key_hash(parts.key, parts.key_length) + space + offset;
}

// With its share of the table, the heap and the allocator's rounding.
static size_t entry_cost(const state_cache *self, const entry *item) {
    if (self->settings.keyspaces[item->space].resident) return 0;
    size_t size = sizeof *item + item->key_length + item->value_room;
    return size + size / 8 + 3 * sizeof(table_slot) +
           is_timed(self, item->space) * 2 * sizeof(heap_item);
}

static entry *entry_new(state_cache *self, uint32_t space, const char *key, size_t key_length,
                        size_t value_room) {
    size_t size = (sizeof(entry) + key_length + value_room + 15) & ~(size_t)15;
    entry *item = memory_resize(nullptr, 1, size);
    *item = (entry){.key_length = (uint32_t)key_length,
                    .value_room = (uint32_t)(size - sizeof(entry) - key_length),
                    .space = (uint16_t)space,
                    .used = true};
    memcpy(item->bytes, key, key_length);
    self->spaces[space].entry_count++;
    self->bytes += entry_cost(self, item);
    return item;
}

void entry_free(state_cache *self, entry *item) {
    self->spaces[item->space].entry_count--;
    self->bytes -= entry_cost(self, item);
    free(item);
}

static void set_value(state_cache *self, entry *item, const char *value, size_t length) {
    bool present = value != nullptr;
    if (present != item->present && is_timed(self, item->space)) {
        entry_heap *heap = &self->spaces[item->space].heap;
        present ? heap_add(heap, item) : heap_remove(heap, item);
    }
    item->present = present;
    item->value_length = (uint32_t)length;
    if (length > 0 && present) memcpy(item->bytes + item->key_length, value, length);
}

static void note_eviction(state_cache *self, uint32_t hash) {
    evicted_filter *filter = &self->evicted;
    if (filter->words == nullptr) {
        filter->word_count =
            self->settings.limit_bytes / LIMIT_PER_FILTER / sizeof *filter->words + 1;
        filter->words = memory_zeroed(filter->word_count, sizeof *filter->words);
        self->settings.limit_bytes -= self->settings.limit_bytes / LIMIT_PER_FILTER;
    }
    evicted_add(filter, hash);
}

// Of a row that has no entry.
static bool may_be_stored(const state_cache *self, uint32_t space, uint32_t hash) {
    return !self->settings.keyspaces[space].empty || evicted_may_have(&self->evicted, hash);
}

void entry_drop(state_cache *self, table_slot *slot) {
    entry *item = slot->item;
    cached_space *space = &self->spaces[item->space];
    buffer *from = &space->unloaded_from;
    if (item->present && is_timed(self, item->space) &&
        (space->all_loaded ||
         bytes_compare(item->bytes, item->key_length, from->data, from->length) < 0)) {
        space->all_loaded = false;
        from->length = 0;
        buffer_append(from, item->bytes, item->key_length);
    }
    if (item->present && self->settings.keyspaces[item->space].empty)
        note_eviction(self, slot->hash);
    set_value(self, item, nullptr, 0);
    table_vacate(&self->table, slot);
    entry_free(self, item);
}

static void add_clean(state_cache *self, table_slot *slot, uint32_t hash, uint32_t space,
                      const state_row *row) {
    entry *item = entry_new(self, space, row->key, row->key_length, row->value_length);
    set_value(self, item, row->value, row->value_length);
    table_fill(&self->table, slot, hash, item);
}

// The slot is free if it is known that there is no row, and no entry says so.
static table_slot *fetch(state_cache *self, uint32_t hash, uint32_t space, const char *key,
                         size_t length) {
    table_slot *slot = table_find(&self->table, hash, space, key, length);
    if (slot->item != nullptr || !may_be_stored(self, space, hash)) return slot;
    bool found = false;
    self->failed =
        self->failed || !store_get_row(self->reader, self->settings.keyspaces[space].id, key,
                                       length, &self->loaded, &found, &self->failure);
    state_row row = {.key = key, .key_length = (uint32_t)length};
    if (found) {
        row.value = buffer_text(&self->loaded);
        row.value_length = (uint32_t)self->loaded.length;
    }
    add_clean(self, slot, hash, space, &row);
    return table_find(&self->table, hash, space, key, length);
}

const char *cache_get(state_cache *self, uint32_t space, const char *key, size_t key_length,
                      size_t *length) {
    entry *item = fetch(self, row_hash(self, space, key, key_length), space, key, key_length)->item;
    if (item == nullptr) return nullptr;
    item->used = true;
    *length = item->value_length;
    return item->present ? entry_value(item) : nullptr;
}

bool cache_is_large(const state_cache *self, uint32_t space) {
    return self->spaces[space].entry_count > FEW_ENTRIES;
}

void cache_expect(const state_cache *self, uint32_t space, uint32_t hash, bool soon) {
    const entry_table *table = &self->table;
    hash += space + self->spaces[space].usual_offset;
    if (soon) {
        table_prefetch_entries(table, hash, (uint32_t)self->settings.keyspace_count - space);
    } else {
        const table_slot *slot = &table->slots[hash & (table->capacity - 1)];
        __builtin_prefetch(slot);
        __builtin_prefetch((const char *)slot + CACHE_LINE_BYTES);
    }
}

static void note_change(state_cache *self, entry *item) {
    entry_list *changes = &self->changes;
    changes->items =
        memory_grow(changes->items, &changes->capacity, changes->count + 1, sizeof(entry *));
    item->epoch = self->epoch;
    item->change_place = (uint32_t)changes->count;
    changes->items[changes->count++] = item;
    self->unfolded_count++;
    self->unfolded_bytes += entry_cost(self, item);
}

static void forget_unfolded(state_cache *self, const entry *item) {
    self->unfolded_count--;
    self->unfolded_bytes -= entry_cost(self, item);
}

static void forget_change(state_cache *self, const entry *item) {
    entry_list *changes = &self->changes;
    entry *last = changes->items[--changes->count];
    last->change_place = item->change_place;
    changes->items[item->change_place] = last;
    forget_unfolded(self, item);
}

// An entry for the same row that may be written and has room, noted as changed.
static entry *writable(state_cache *self, table_slot *slot, size_t length) {
    entry *old = slot->item;
    bool changed = old->epoch == self->epoch;
    bool frozen = entry_is_frozen(self, old);
    bool stored = changed ? old->stored : old->present || old->epoch != 0;
    if (!changed && old->epoch != 0 && !(frozen && self->is_folding)) forget_unfolded(self, old);
    bool fits = length <= old->value_room && old->value_room <= 4 * length + 64;
    entry *item = old;
    if (frozen || !fits) {
        item = entry_new(self, old->space, old->bytes, old->key_length, length + length / 8);
        item->present = old->present;
        item->heap_place = old->heap_place;
        if (old->present && is_timed(self, old->space)) {
            self->spaces[old->space].heap.items[old->heap_place].item = item;
        }
        slot->item = item;
        if (changed) forget_change(self, old);
        if (frozen) old->replaced = true;
        if (!frozen) entry_free(self, old);
    }
    if (item->epoch != self->epoch) note_change(self, item);
    item->stored = stored;
    return item;
}

static void change(state_cache *self, table_slot *slot, uint32_t hash, uint32_t space,
                   const state_row *row) {
    if (slot->item == nullptr) {
        entry *item = entry_new(self, space, row->key, row->key_length, row->value_length);
        item->stored = may_be_stored(self, space, hash);
        set_value(self, item, row->value, row->value_length);
        note_change(self, item);
        table_fill(&self->table, slot, hash, item);
        return;
    }
    entry *item = writable(self, slot, row->value_length);
    item->used = true;
    set_value(self, item, row->value, row->value_length);
    if (!item->present && !item->stored) {
        forget_change(self, item);
        entry_drop(self, slot);
    }
}

// In the undo log, this follows the key and the old value.
typedef struct undo_record {
    uint32_t space;
    uint32_t key_length;
    uint32_t value_length;
    uint32_t present;
} undo_record;

bool cache_put(state_cache *self, uint32_t space, const char *key, size_t key_length,
               const char *value, size_t length) {
    uint32_t hash = row_hash(self, space, key, key_length);
    table_slot *slot = fetch(self, hash, space, key, key_length);
    const entry *old = slot->item;
    undo_record before = {space, (uint32_t)key_length, 0, old != nullptr && old->present};
    if (before.present) before.value_length = old->value_length;
    if (value == nullptr ? !before.present
                         : before.present && before.value_length == length &&
                               bytes_equal(entry_value(old), value, length)) {
        return false;
    }
    buffer_append(&self->undo, before.present ? old->bytes : key, key_length + before.value_length);
    buffer_append(&self->undo, &before, sizeof before);
    change(self, slot, hash, space,
           &(state_row){0, key, value, (uint32_t)key_length, (uint32_t)length});
    return true;
}

size_t cache_mark(const state_cache *self) {
    return self->undo.length;
}

void cache_rollback(state_cache *self, size_t mark) {
    buffer *undo = &self->undo;
    while (undo->length > mark) {
        undo_record before;
        undo->length -= sizeof before;
        memcpy(&before, undo->data + undo->length, sizeof before);
        undo->length -= before.key_length + before.value_length;
        const char *key = undo->data + undo->length;
        state_row row = {0, key, before.present ? key + before.key_length : nullptr,
                         before.key_length, before.value_length};
        uint32_t hash = row_hash(self, before.space, key, row.key_length);
        change(self, table_find(&self->table, hash, before.space, key, row.key_length), hash,
               before.space, &row);
    }
}

typedef struct loading {
    state_cache *cache;
    uint32_t space;
    size_t count;
} loading;

// A row that has an entry is either in the heap already, or deleted.
static void load_row(void *context, const state_row *row) {
    loading *load = context;
    state_cache *self = load->cache;
    timed_key parts = timed_key_read(row->key, row->key_length);
    if (++load->count == ROWS_PER_LOAD) {
        self->loaded.length = 0;
        buffer_append(&self->loaded, row->key, row->key_length);
        return;
    }
    uint32_t owner = key_owner(key_hash(parts.key, parts.key_length), self->settings.worker_count);
    if (owner != self->settings.worker) return;
    uint32_t hash = row_hash(self, load->space, row->key, row->key_length);
    table_slot *slot = table_find(&self->table, hash, load->space, row->key, row->key_length);
    if (slot->item == nullptr) add_clean(self, slot, hash, load->space, row);
}

static bool may_lack_first(const cached_space *space, int64_t by_ms) {
    const buffer *from = &space->unloaded_from;
    if (space->all_loaded || (from->length > 0 && timed_key_due(from->data) > by_ms)) return false;
    if (space->heap.count == 0) return true;
    const entry *first = space->heap.items[0].item;
    return bytes_compare(first->bytes, first->key_length, from->data, from->length) >= 0;
}

bool cache_first_due(state_cache *self, uint32_t space, int64_t by_ms, state_row *out) {
    cached_space *timed = &self->spaces[space];
    while (may_lack_first(timed, by_ms) && !self->failed) {
        loading load = {self, space, 0};
        self->failed = !store_scan_rows(self->reader, self->settings.keyspaces[space].id,
                                        &timed->unloaded_from, ROWS_PER_LOAD, false, load_row,
                                        &load, &self->failure);
        timed->all_loaded = load.count < ROWS_PER_LOAD;
        timed->unloaded_from.length = 0;
        buffer_append(&timed->unloaded_from, self->loaded.data, self->loaded.length);
    }
    if (timed->heap.count == 0) return false;
    const entry *first = timed->heap.items[0].item;
    if (timed_key_due(first->bytes) > by_ms) return false;
    *out = (state_row){0, first->bytes, entry_value(first), first->key_length, first->value_length};
    return true;
}
