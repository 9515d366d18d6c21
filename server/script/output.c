#include "script/output.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/prefetch.h"

enum {
    KEEP_BYTES = 512 * 1024,
    KEEP_ITEMS = 16 * 1024,
    DATA_AHEAD_BYTES = 1024,
    ITEMS_AHEAD_BYTES = 256,
    ITEM_BYTES = sizeof(outlet_item) + sizeof(uint32_t)
};

void output_init(output *self, size_t sink_count, size_t level_count) {
    *self = (output){.outlets = memory_apart(sink_count + level_count, sizeof(outlet)),
                     .outlet_count = sink_count + level_count,
                     .sink_count = sink_count};
}

static void outlet_free(outlet *self) {
    buffer_free(&self->data);
    buffer_free(&self->tails);
    buffer_free(&self->targets);
    free(self->lengths);
    free(self->items);
    *self = (outlet){};
}

static void outlet_clear(outlet *self) {
    self->data.length = self->tails.length = self->targets.length = 0;
    self->count = self->taken = 0;
    self->disordered = false;
}

void output_clear(output *self) {
    for (outlet *one = self->outlets; one < self->outlets + self->outlet_count; one++) {
        if (one->data.capacity > KEEP_BYTES || one->capacity > KEEP_ITEMS) outlet_free(one);
        outlet_clear(one);
    }
    self->next_serial = 0;
    self->bytes = 0;
}

void output_free(output *self) {
    for (size_t i = 0; i < self->outlet_count; i++) outlet_free(&self->outlets[i]);
    free(self->outlets);
}

outlet_item *output_add(output *self, outlet *to, size_t start, uint64_t head, size_t tail_start) {
    if (to->count == to->capacity) {
        to->items = memory_grow(to->items, &to->capacity, to->count + 1, sizeof(outlet_item));
        to->lengths = memory_resize(to->lengths, to->capacity, sizeof(uint32_t));
    }
    size_t index = to->count++;
    size_t tail_length = to->tails.length - tail_start;
    to->items[index] = (outlet_item){head, (uint32_t)tail_start, (uint32_t)tail_length,
                                     (uint32_t)start, self->next_serial++};
    to->lengths[index] = (uint32_t)(to->data.length - start);
    // Another worker has most often read these buffers last, and a store would wait for its core.
    prefetch_to_write(to->data.data, to->data.length + DATA_AHEAD_BYTES, to->lengths[index]);
    prefetch_to_write(&to->items[index], ITEMS_AHEAD_BYTES, sizeof(outlet_item));
    prefetch_to_write(&to->lengths[index], ITEMS_AHEAD_BYTES, sizeof(uint32_t));
    self->bytes += to->lengths[index] + tail_length + ITEM_BYTES;
    return &to->items[index];
}

uint32_t outlet_keep_target(outlet *self, const char *target) {
    if (target == nullptr) return 0;
    if (self->count > 0 && strcmp(item_target((item_ref){self, self->count - 1}), target) == 0) {
        return self->items[self->count - 1].target;
    }
    size_t start = self->targets.length;
    buffer_append(&self->targets, target, strlen(target) + 1);
    return (uint32_t)start + 1;
}

void output_add_copy(output *self, size_t outlet_index, item_ref original) {
    outlet *to = &self->outlets[outlet_index];
    position at = item_position(original);
    size_t start = to->data.length;
    size_t tail_start = to->tails.length;
    uint32_t target = outlet_index < self->sink_count
                          ? outlet_keep_target(to, item_target(original))
                          : original.from->items[original.index].target;
    buffer_reserve(&to->data, 0);
    buffer_append(&to->data, item_data(original), original.from->lengths[original.index]);
    buffer_append(&to->tails, at.tail, at.tail_length);
    output_add(self, to, start, at.head, tail_start)->target = target;
}

void output_drop_from(output *self, uint32_t serial) {
    for (outlet *one = self->outlets; one < self->outlets + self->outlet_count; one++) {
        while (one->count > 0 && one->items[one->count - 1].serial >= serial) {
            one->data.length = one->items[--one->count].start;
            one->tails.length = one->items[one->count].tail_start;
        }
    }
}

static bool stems_from(position effect, position cause) {
    if (cause.head == head_of_record((uint32_t)record_of_head(cause.head)) &&
        cause.tail_length == 0)
        return record_of_head(effect.head) == record_of_head(cause.head);
    return effect.head == cause.head && effect.tail_length >= cause.tail_length &&
           bytes_compare(effect.tail, cause.tail_length, cause.tail, cause.tail_length) == 0;
}

// The bytes of the items that stay are moved up, since sinks take them as one run.
void output_drop_effects(output *self, uint32_t serial, position cause) {
    for (outlet *one = self->outlets; one < self->outlets + self->outlet_count; one++) {
        size_t kept = one->count;
        while (kept > 0 && one->items[kept - 1].serial >= serial) kept--;
        if (kept == one->count) continue;
        uint32_t end = one->items[kept].start;
        for (size_t i = kept; i < one->count; i++) {
            if (stems_from(item_position((item_ref){one, i}), cause)) continue;
            if (kept < i)
                memmove(one->data.data + end, item_data((item_ref){one, i}), one->lengths[i]);
            one->items[kept] = one->items[i];
            one->items[kept].start = end;
            one->lengths[kept] = one->lengths[i];
            end += one->lengths[kept++];
        }
        one->count = kept;
        one->data.length = end;
    }
}

static int compare_items(const void *left, const void *right) {
    return position_compare(item_position(*(const item_ref *)left),
                            item_position(*(const item_ref *)right));
}

static bool is_in_order(const outlet *self) {
    for (size_t i = self->taken + 1; self->disordered && i < self->count; i++) {
        if (compare_items(&(item_ref){self, i - 1}, &(item_ref){self, i}) > 0) return false;
    }
    return true;
}

static void rebuild(output *self, size_t index) {
    outlet old = self->outlets[index];
    size_t count = old.count - old.taken;
    item_ref *kept = memory_resize(nullptr, count, sizeof *kept);
    for (size_t i = 0; i < count; i++) kept[i] = (item_ref){&old, old.taken + i};
    if (old.disordered) qsort(kept, count, sizeof *kept, compare_items);
    self->outlets[index] = (outlet){};
    for (size_t i = 0; i < count; i++) output_add_copy(self, index, kept[i]);
    free(kept);
    outlet_free(&old);
}

void output_tidy(output *self) {
    for (size_t i = 0; i < self->outlet_count; i++) {
        outlet *one = &self->outlets[i];
        if (one->taken == one->count) outlet_clear(one);
        if (one->taken > 0 || !is_in_order(one)) rebuild(self, i);
        one->disordered = false;
    }
    self->bytes = output_untaken_bytes(self);
}

size_t output_untaken_bytes(const output *self) {
    size_t bytes = 0;
    for (const outlet *one = self->outlets; one < self->outlets + self->outlet_count; one++) {
        if (one->taken == one->count) continue;
        const outlet_item *first = &one->items[one->taken];
        bytes += one->data.length - first->start + one->tails.length - first->tail_start +
                 (one->count - one->taken) * ITEM_BYTES;
    }
    return bytes;
}

typedef struct cursor {
    outlet *from;
    position next;
} cursor;

// Moves the first cursor back to its place among the rest, which are in order.
static void reorder(cursor *cursors, size_t count) {
    cursor moved = cursors[0];
    size_t at = 0;
    for (; at + 1 < count && position_compare(cursors[at + 1].next, moved.next) < 0; at++) {
        cursors[at] = cursors[at + 1];
    }
    cursors[at] = moved;
}

void output_take(output *const *outputs, size_t count, size_t outlet_index, position limit,
                 item_visitor *visit, void *context) {
    cursor *cursors = memory_resize(nullptr, count, sizeof *cursors);
    size_t first = count;
    for (size_t i = 0; i < count; i++) {
        outlet *from = &outputs[i]->outlets[outlet_index];
        if (from->taken == from->count) continue;
        cursors[--first] = (cursor){from, item_position((item_ref){from, from->taken})};
        reorder(cursors + first, count - first);
    }
    while (first < count && position_compare(cursors[first].next, limit) < 0) {
        outlet *from = cursors[first].from;
        visit(context, (item_ref){from, from->taken++});
        if (from->taken == from->count) {
            first++;
        } else {
            cursors[first].next = item_position((item_ref){from, from->taken});
            reorder(cursors + first, count - first);
        }
    }
    free(cursors);
}
