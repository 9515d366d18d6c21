// The runner's side of a source: whose turn it is, and what becomes of the result.
#include <stdlib.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "custom/source_parts.h"

enum { LEAST_POLL_MS = 10, MOST_UNACKED_BYTES = 16 * 1024 * 1024, AMPLE_EVENTS = 16384 };

source_desk *source_desk_of(runner *caller) {
    return &((source_runner *)caller)->desk;
}

void source_runner_clear(runner *one) {
    buffer_free(&source_desk_of(one)->position);
    batch_free(&source_desk_of(one)->events);
}

void source_expect_ack(custom_source *self) {
    if (!self->has_ack || self->position.length == 0) return;
    varint_write(&self->unacked, self->position.length);
    buffer_append(&self->unacked, self->position.data, self->position.length);
    self->last_receipt++;
}

static value_reader oldest_unacked(const custom_source *self) {
    const buffer *all = &self->unacked;
    value_reader from = {all->data + self->unacked_start, all->data + all->length};
    uint64_t length = varint_read(&from);
    return (value_reader){from.at, from.at + length};
}

static void finish_ack(custom_source *self) {
    buffer *all = &self->unacked;
    self->unacked_start = (size_t)(oldest_unacked(self).end - all->data);
    if (2 * self->unacked_start >= all->length) {
        all->length -= self->unacked_start;
        memmove(all->data, all->data + self->unacked_start, all->length);
        self->unacked_start = 0;
    }
    if (++self->acked_receipt == self->committed_receipt)
        pthread_cond_broadcast(&self->crew->changed);
}

static void append_events(batch *to, batch *from) {
    if (to->count == 0) {
        batch spare = *to;
        *to = *from;
        *from = spare;
        to->wanted = spare.wanted;
        return;
    }
    size_t start = to->data.length;
    buffer_append(&to->data, from->data.data, from->data.length);
    for (const record *one = from->records; one < from->records + from->count; one++) {
        batch_add(to, start + one->start, one->length, 0, 0);
        if (one->problem != 0) batch_reject_last(to, from->problems.data + one->problem - 1);
    }
}

static void finish_read(custom_source *self, source_desk *desk, bool has_ended) {
    buffer *reached = &self->position;
    bool has_events = desk->events.count > 0;
    bool has_moved = bytes_compare(reached->data, reached->length, desk->position.data,
                                   desk->position.length) != 0;
    bool was_caught_up = self->is_caught_up;
    self->has_ended = has_ended;
    self->is_caught_up = !has_events;
    if (has_events || has_moved) {
        append_events(&self->pending, &desk->events);
        reached->length = 0;
        buffer_append(reached, desk->position.data, desk->position.length);
        source_expect_ack(self);
        self->has_pending = true;
    }
    if (has_events) self->answered_ms = clock_steady_ms();
    if (self->has_pending || has_ended || !was_caught_up || self->stop_ms != 0) source_wake(self);
}

static void finish_turn(custom_source *self, source_runner *caller, bool has_ended) {
    duty *done = &self->duties[caller->turn];
    if (caller->turn == TURN_READ) finish_read(self, &caller->desk, has_ended);
    if (caller->turn == TURN_ACK) finish_ack(self);
    bool polls = caller->turn == TURN_READ && self->is_caught_up;
    if (done->trouble != nullptr || !polls) done->pause = (backoff){};
    if (polls) backoff_extend(&done->pause, LEAST_POLL_MS, self->poll_ms);
    if (done->trouble != nullptr) source_alert(self);
    free(done->trouble);
    done->trouble = nullptr;
}

static bool may_read(const custom_source *self) {
    return !self->has_ended && self->stop_ms == 0 && !batch_has_enough(&self->pending) &&
           self->pending.data.length < BATCH_TARGET_BYTES && self->pending.count < AMPLE_EVENTS &&
           self->unacked.length - self->unacked_start < MOST_UNACKED_BYTES;
}

// Acknowledging comes first, since a source may hold more back until it is done.
static source_turn await_turn(custom_source *self, runner *caller) {
    while (!caller->is_dismissed && caller->outdated_ms == 0) {
        int64_t now_ms = clock_steady_ms();
        int64_t due_ms = CREW_NEVER_MS;
        if (self->acked_receipt < self->committed_receipt &&
            is_due(self->duties[TURN_ACK].pause.due_ms, now_ms, &due_ms)) {
            return TURN_ACK;
        }
        if (may_read(self) && is_due(self->duties[TURN_READ].pause.due_ms, now_ms, &due_ms))
            return TURN_READ;
        crew_wait_until(caller->crew, due_ms);
    }
    return TURN_LEAVE;
}

source_turn source_await_turn(runner *caller, bool has_ended) {
    source_runner *me = (source_runner *)caller;
    custom_source *self = caller->crew->owner;
    pthread_mutex_lock(&caller->crew->lock);
    if (!caller->is_dismissed && me->turn != TURN_LEAVE) finish_turn(self, me, has_ended);
    me->turn = TURN_LEAVE;
    source_turn turn = me->turn = await_turn(self, caller);
    me->desk.position.length = 0;
    if (turn == TURN_READ)
        buffer_append(&me->desk.position, self->position.data, self->position.length);
    if (turn == TURN_ACK) {
        value_reader oldest = oldest_unacked(self);
        buffer_append(&me->desk.position, oldest.at, (size_t)(oldest.end - oldest.at));
    }
    pthread_mutex_unlock(&caller->crew->lock);
    batch_clear(&me->desk.events);
    caller->program->stage.progress++;
    return turn;
}
