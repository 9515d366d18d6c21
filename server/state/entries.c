#include "state/entries.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"

enum { FIRST_CAPACITY = 256, HEAP_ARITY = 4, PREFETCHED_SLOTS = 5 };

void table_init(entry_table *self) {
    *self = (entry_table){memory_zeroed(FIRST_CAPACITY, sizeof(table_slot)), FIRST_CAPACITY};
}

// Which slots match is random, so this has no branch on it.
void table_prefetch_entries(const entry_table *self, uint32_t hash, uint32_t space_count) {
    const char *wanted[PREFETCHED_SLOTS + 1] = {};
    size_t count = 0;
    for (size_t at = hash; at < (size_t)hash + PREFETCHED_SLOTS; at++) {
        const table_slot *slot = &self->slots[at & (self->capacity - 1)];
        wanted[count] = (const char *)slot->item;
        count += slot->hash - hash < space_count;
    }
    for (size_t i = 0; i < 2; i++) {
        const char *item = i < count ? wanted[i] : (const char *)self;
        __builtin_prefetch(item, 1);
        __builtin_prefetch(item + CACHE_LINE_BYTES, 1);
    }
}

static void table_grow(entry_table *self) {
    size_t capacity = self->capacity * 2;
    table_slot *slots = memory_zeroed(capacity, sizeof *slots);
    for (const table_slot *old = self->slots; old < self->slots + self->capacity; old++) {
        if (old->item == nullptr) continue;
        size_t at = old->hash & (capacity - 1);
        while (slots[at].item != nullptr) at = (at + 1) & (capacity - 1);
        slots[at] = *old;
    }
    free(self->slots);
    self->slots = slots;
    self->capacity = capacity;
}

void table_fill(entry_table *self, table_slot *slot, uint32_t hash, entry *item) {
    *slot = (table_slot){hash, item};
    if (++self->count > self->capacity / 2) table_grow(self);
}

// Later slots of the run move back into the gap, so that no marker has to stay behind.
void table_vacate(entry_table *self, table_slot *slot) {
    size_t mask = self->capacity - 1;
    size_t gap = (size_t)(slot - self->slots);
    for (size_t at = (gap + 1) & mask; self->slots[at].item != nullptr; at = (at + 1) & mask) {
        if (((at - self->slots[at].hash) & mask) < ((at - gap) & mask)) continue;
        self->slots[gap] = self->slots[at];
        gap = at;
    }
    self->slots[gap] = (table_slot){};
    self->count--;
}

static inline bool precedes(const heap_item *a, const heap_item *b) {
    if (a->start[0] != b->start[0]) return a->start[0] < b->start[0];
    if (a->start[1] != b->start[1]) return a->start[1] < b->start[1];
    return bytes_compare(a->item->bytes, a->item->key_length, b->item->bytes, b->item->key_length) <
           0;
}

static inline void heap_place(entry_heap *self, size_t at, heap_item placed) {
    self->items[at] = placed;
    placed.item->heap_place = (uint32_t)at;
}

static void heap_settle(entry_heap *self, size_t at, heap_item moved) {
    while (at > 0 && precedes(&moved, &self->items[(at - 1) / HEAP_ARITY])) {
        heap_place(self, at, self->items[(at - 1) / HEAP_ARITY]);
        at = (at - 1) / HEAP_ARITY;
    }
    for (size_t first = at * HEAP_ARITY + 1; first < self->count; first = at * HEAP_ARITY + 1) {
        size_t least = first;
        for (size_t child = first + 1; child < first + HEAP_ARITY && child < self->count; child++) {
            if (precedes(&self->items[child], &self->items[least])) least = child;
        }
        if (!precedes(&self->items[least], &moved)) break;
        heap_place(self, at, self->items[least]);
        at = least;
    }
    heap_place(self, at, moved);
}

void heap_add(entry_heap *self, entry *item) {
    self->items = memory_grow(self->items, &self->capacity, self->count + 1, sizeof(heap_item));
    size_t word = sizeof(uint64_t);
    heap_item added = {
        {bytes_rank(item->bytes, word), bytes_rank(item->bytes + word, item->key_length - word)},
        item};
    heap_settle(self, self->count++, added);
}

void heap_remove(entry_heap *self, const entry *item) {
    heap_item last = self->items[--self->count];
    if (last.item != item) heap_settle(self, item->heap_place, last);
}
