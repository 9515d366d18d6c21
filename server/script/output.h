// What a task made: items in position order, in an outlet for each sink, one for failures, and one
// for each later level. One thread writes an output at a time, and others read it in between.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "script/position.h"

typedef struct outlet_item {
    uint64_t head;
    uint32_t tail_start; // in the outlet's `tails`
    uint32_t tail_length;
    uint32_t start;  // in its `data`
    uint32_t serial; // counts the items of all outlets, in the order in which they were made
    // For a sink: 0, or 1 + where the computed target starts in `targets`. For a level: the key's
    // hash, or TO_EVERY_WORKER.
    uint32_t target;
} outlet_item;

#define TO_EVERY_WORKER UINT32_MAX

typedef struct outlet {
    buffer data;
    outlet_item *items;
    uint32_t *lengths;
    size_t count;
    size_t capacity;
    size_t taken; // by output_take
    buffer tails;
    buffer targets;
    bool disordered;
} outlet;

typedef struct output {
    outlet *outlets;
    size_t outlet_count;
    size_t sink_count; // the sinks' outlets come first
    uint32_t next_serial;
    size_t bytes; // about how much it holds
} output;

typedef struct item_ref {
    const outlet *from;
    size_t index;
} item_ref;

void output_init(output *self, size_t sink_count, size_t level_count);
void output_clear(output *self);
void output_free(output *self);

// Makes the outlet's bytes from `start` on into an item, whose tail the caller has just appended.
outlet_item *output_add(output *self, outlet *to, size_t start, uint64_t head, size_t tail_start);
// The `target` of the next item for a sink. Neighbours share one, so that they are written
// together.
uint32_t outlet_keep_target(outlet *self, const char *target);
void output_add_copy(output *self, size_t outlet_index, item_ref original);
// Takes back the items from this serial on.
void output_drop_from(output *self, uint32_t serial);
// Takes back those of them that stem from the record or message at `cause`.
void output_drop_effects(output *self, uint32_t serial, position cause);
// Restores position order, and lets go of the items that are taken.
void output_tidy(output *self);
size_t output_untaken_bytes(const output *self);

typedef void item_visitor(void *context, item_ref item);
// Takes, in position order, the items before `limit` from one outlet of each output.
void output_take(output *const *outputs, size_t count, size_t outlet_index, position limit,
                 item_visitor *visit, void *context);

static inline size_t failure_outlet(const output *self) {
    return self->sink_count;
}

// Levels count from 0, and nothing is sent to that one.
static inline size_t level_outlet(const output *self, size_t level) {
    return self->sink_count + level;
}

static inline position item_position(item_ref ref) {
    const outlet_item *item = &ref.from->items[ref.index];
    const char *tail = item->tail_length > 0 ? ref.from->tails.data + item->tail_start : "";
    return (position){item->head, tail, item->tail_length};
}

static inline const char *item_data(item_ref ref) {
    return ref.from->data.data + ref.from->items[ref.index].start;
}

static inline const char *item_target(item_ref ref) {
    uint32_t target = ref.from->items[ref.index].target;
    return target == 0 ? nullptr : ref.from->targets.data + target - 1;
}
