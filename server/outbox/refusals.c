// Events that the target refuses. Each is stored as a dead letter together with its number, before
// the rest of its shipment is committed, so it is neither lost nor tried again after a crash.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fault.h"
#include "base/memory.h"
#include "outbox/parts.h"

void outgoing_refuse(outgoing *self, const char *layout, ...) {
    error reason;
    va_list rest;
    va_start(rest, layout);
    vsnprintf(reason.message, sizeof reason.message, layout, rest);
    va_end(rest);
    free(self->refusal);
    self->refusal = text_copy(reason.message);
}

static uint64_t next_number(value_reader *numbers) {
    return numbers->at < numbers->end ? varint_read(numbers) : UINT64_MAX;
}

static value_reader read_refused(outbox *self) {
    const char *start = buffer_text(&self->refused);
    return (value_reader){start, start + self->refused.length};
}

void refusals_apply(outbox *self) {
    cargo *load = &self->cargo;
    value_reader numbers = read_refused(self);
    uint64_t refused = next_number(&numbers);
    size_t kept = load->next;
    for (size_t i = load->next; i < load->count; i++) {
        uint64_t number = load->events[i].number;
        while (refused < number) refused = next_number(&numbers);
        if (number < self->delivered || number == refused) continue;
        if (kept != i) load->events[kept] = load->events[i];
        kept++;
    }
    load->count = kept;
}

// Numbers that are gone from the store are forgotten.
static void remember(outbox *self, const outgoing *events, size_t count) {
    pthread_mutex_lock(&self->lock);
    uint64_t trimmed = self->trimmed;
    pthread_mutex_unlock(&self->lock);
    value_reader numbers = read_refused(self);
    buffer merged = {};
    uint64_t earlier = next_number(&numbers);
    for (size_t i = 0; i < count || earlier != UINT64_MAX;) {
        bool is_new = i < count && events[i].number < earlier;
        uint64_t number = is_new ? events[i++].number : earlier;
        if (!is_new) earlier = next_number(&numbers);
        if (number >= trimmed) varint_write(&merged, number);
    }
    buffer_free(&self->refused);
    self->refused = merged;
}

// Dead letters that fail again do not count, since they would all be in a row.
static bool is_one_too_many(outbox *self, const outgoing *event, uint32_t most) {
    if (event->head->is_replayed) return false;
    if (event->number != self->last_refused + 1) self->refused_in_a_row = 0;
    self->last_refused = event->number;
    if (++self->refused_in_a_row < most) return false;
    self->halt_at = event->number;
    error_set(&self->halt_cause, "%s", event->refusal);
    if (most > 1) {
        error_wrap(&self->halt_cause,
                   "stopped after %u failures in a row (`max_failures`); the last", most);
    }
    return true;
}

static bool bury(outbox *self, const outgoing *events, size_t count, error *err) {
    notes changes = {};
    remember(self, events, count);
    notes_set(&changes, "refused", self->refused.data, self->refused.length);
    fault_pass(FAULT_OUTBOX_REFUSED);
    bool buried = self->owner.bury(self->owner.host, events, count, &changes, err);
    fault_pass(FAULT_OUTBOX_BURIED);
    notes_free(&changes);
    refusals_apply(self);
    return buried;
}

bool refusals_settle(outbox *self, const shipment *load, error *err) {
    outgoing *letters = nullptr;
    size_t count = 0;
    size_t capacity = 0;
    uint32_t most = 0;
    for (outgoing *event = load->events; event < load->events + load->count; event++) {
        if (event->refusal == nullptr) continue;
        if (most == 0) most = self->owner.max_failures(self->owner.host);
        if (event->number < self->halt_at && !is_one_too_many(self, event, most)) {
            letters = memory_grow(letters, &capacity, count + 1, sizeof *letters);
            letters[count++] = *event;
        } else {
            free(event->refusal);
        }
        event->refusal = nullptr;
    }
    bool settled = count == 0 || bury(self, letters, count, err);
    for (size_t i = 0; i < count; i++) free(letters[i].refusal);
    free(letters);
    return settled;
}
