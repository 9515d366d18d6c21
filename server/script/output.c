#include "script/output.h"

#include <stdlib.h>

#include "base/memory.h"

enum { KEEP_BYTES = 1024 * 1024 };

void output_init(output *self, size_t outlet_count) {
    *self = (output){.outlets = memory_zeroed(outlet_count, sizeof(outlet)),
                     .outlet_count = outlet_count};
}

void output_clear(output *self) {
    for (outlet *one = self->outlets; one < self->outlets + self->outlet_count; one++) {
        buffer_reset(&one->data, KEEP_BYTES);
        buffer_reset(&one->targets, KEEP_BYTES);
        one->count = 0;
        one->disordered = false;
    }
    buffer_reset(&self->failure_text, KEEP_BYTES);
    self->failure_count = 0;
    self->bytes = 0;
}

static void outlet_free(outlet *self) {
    buffer_free(&self->data);
    buffer_free(&self->targets);
    free(self->lengths);
    free(self->origins);
}

void output_free(output *self) {
    for (size_t i = 0; i < self->outlet_count; i++) outlet_free(&self->outlets[i]);
    free(self->outlets);
    free(self->failures);
    buffer_free(&self->failure_text);
}

// Neighbours with one target share its text, so that delivery can group them by number.
static uint32_t keep_target(outlet *self, const char *target) {
    if (self->count > 0 && strcmp(outlet_target(self, self->count - 1), target) == 0) {
        return self->origins[self->count - 1].target;
    }
    size_t start = self->targets.length;
    buffer_append(&self->targets, target, strlen(target) + 1);
    return (uint32_t)start + 1;
}

void outlet_add(outlet *self, size_t start, uint32_t record, const char *target) {
    if (self->count == self->capacity) {
        self->lengths =
            memory_grow(self->lengths, &self->capacity, self->count + 1, sizeof(uint32_t));
        self->origins = memory_resize(self->origins, self->capacity, sizeof(event_origin));
    }
    self->disordered |= self->count > 0 && self->origins[self->count - 1].record > record;
    self->origins[self->count] = (event_origin){record, target ? keep_target(self, target) : 0};
    self->lengths[self->count++] = (uint32_t)(self->data.length - start);
}

void output_drop_events(output *self, uint32_t first_record) {
    for (outlet *one = self->outlets; one < self->outlets + self->outlet_count; one++) {
        while (one->count > 0 && one->origins[one->count - 1].record >= first_record) {
            one->data.length -= one->lengths[--one->count];
        }
    }
}

void output_drop_failures(output *self, uint32_t first_record) {
    while (self->failure_count > 0 &&
           self->failures[self->failure_count - 1].record >= first_record) {
        self->failure_text.length = self->failures[--self->failure_count].step;
    }
}

typedef struct placed_event {
    uint32_t record;
    size_t index;
    size_t start;
} placed_event;

static int compare_events(const void *left, const void *right) {
    const placed_event *a = left;
    const placed_event *b = right;
    if (a->record != b->record) return a->record < b->record ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static void outlet_sort(outlet *self) {
    placed_event *events = memory_zeroed(self->count, sizeof *events);
    for (size_t i = 0, start = 0; i < self->count; start += self->lengths[i++]) {
        events[i] = (placed_event){self->origins[i].record, i, start};
    }
    qsort(events, self->count, sizeof *events, compare_events);
    outlet sorted = {0};
    for (const placed_event *event = events; event < events + self->count; event++) {
        size_t start = sorted.data.length;
        buffer_append(&sorted.data, self->data.data + event->start, self->lengths[event->index]);
        outlet_add(&sorted, start, event->record, outlet_target(self, event->index));
    }
    free(events);
    outlet_free(self);
    *self = sorted;
}

void output_sort(output *self) {
    for (size_t i = 0; i < self->outlet_count; i++) {
        if (self->outlets[i].disordered) outlet_sort(&self->outlets[i]);
    }
}
