// What a stage made of a batch: encoded events for each sink, and the records that failed.
// One thread holds an output at a time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

typedef struct event_origin {
    uint32_t record; // its place in the batch
    uint32_t target; // 0, or 1 + where its target starts in `targets`
} event_origin;

// The events for one sink.
typedef struct outlet {
    buffer data;
    uint32_t *lengths;
    event_origin *origins;
    size_t count;
    size_t capacity;
    buffer targets;
    bool disordered; // some event comes before one from an earlier record
} outlet;

// All but `record` and `script_line` are places in the output's `failure_text`.
typedef struct failure {
    uint32_t record;
    uint32_t script_line; // 0 if the script had no part in it
    size_t step;
    size_t script;
    size_t message;
    size_t bytes;
    size_t bytes_length;
} failure;

typedef struct output {
    outlet *outlets;
    size_t outlet_count;
    failure *failures; // in record order
    size_t failure_count;
    size_t failure_capacity;
    buffer failure_text;
    size_t bytes; // added since it was cleared
} output;

void output_init(output *self, size_t outlet_count);
void output_clear(output *self);
void output_free(output *self);

// Makes the outlet's bytes from `start` on into an event. `target` may be NULL.
void outlet_add(outlet *self, size_t start, uint32_t record, const char *target);
// Takes back the events that this record and later ones made; they must be the last ones added.
void output_drop_events(output *self, uint32_t first_record);
void output_drop_failures(output *self, uint32_t first_record);
// Puts each outlet's events in record order, keeping the order within a record.
void output_sort(output *self);

static inline const char *outlet_target(const outlet *self, size_t event) {
    uint32_t target = self->origins[event].target;
    return target == 0 ? NULL : self->targets.data + target - 1;
}
