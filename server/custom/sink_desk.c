// A call's side of a sink: it takes batches, and acknowledges them.
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "custom/sink_parts.h"

void sink_runner_clear(runner *one) {
    sink_runner *self = (sink_runner *)one;
    batch_list_clear(&self->cargo.batches);
    free(self->cargo.events);
    free(self->handout.events);
    buffer_free(&self->handout.metas);
}

// With the lock.
static void take_ready(sink_runner *self, custom_sink *sink) {
    batch_list *taken = &self->cargo.batches;
    uint64_t allowed = sink->call_events - self->event_count;
    uint64_t most = allowed < sink->batch_events ? allowed : sink->batch_events;
    uint64_t count = 0;
    while (sink->ready.first != nullptr && count < most && taken->bytes < MOST_BATCH_BYTES) {
        held_batch *next = sink->ready.first;
        batch_list_add(taken, next->facts.count > most - count
                                  ? held_batch_split(next, most - count)
                                  : batch_list_take(&sink->ready));
        count += taken->last->facts.count;
    }
    sink->ready_events -= count;
    if (sink->ready_events < sink->refill_below) {
        sink->refill_below = 0;
        lending_nudge(sink->host);
    }
    self->event_count += count;
    self->held_count++;
    if (self->event_count >= sink->call_events) custom_sink_close_call(sink);
}

// With the lock. The sink is NULL if the call is to get no more.
static custom_sink *await_events(sink_runner *self) {
    crew *team = self->base.crew;
    custom_sink *sink = team->owner;
    if (self->began_ms == 0) self->began_ms = clock_steady_ms();
    while (!self->base.is_dismissed && sink->open == self) {
        if (sink->ready.first != nullptr) return sink;
        if (!self->is_waiting) lending_nudge(sink->host);
        self->is_waiting = true;
        pthread_cond_wait(&team->changed, &team->lock);
    }
    return nullptr;
}

static void pack_meta(buffer *out, const outgoing *event, bool has_new_head) {
    buffer_append_byte(out, (char)has_new_head);
    if (has_new_head) {
        buffer_append(out, event->head->source, strlen(event->head->source) + 1);
        buffer_append(out, event->head->partition, strlen(event->head->partition) + 1);
    }
    envelope_pack(out, &event->facts);
}

void handed_meta_next(value_reader *from, handed_meta *out) {
    out->source = varint_read(from) != 0 ? value_take_text(from) : nullptr;
    if (out->source != nullptr) out->partition = value_take_text(from);
    envelope_unpack(from, &out->facts);
}

static void fill_handout(sink_runner *self, bool wants_metas) {
    cargo *load = &self->cargo;
    handout *out = &self->handout;
    double first = (double)load->batches.first->facts.first;
    out->span = (span){first, first};
    load->count = out->metas.length = 0;
    for (held_batch *one = load->batches.first; one != nullptr; one = one->next) {
        held_batch_unpack(one, load);
        out->span.end += (double)one->facts.count;
        out->span.weight += (double)one->facts.weight;
    }
    out->count = (int32_t)load->count;
    out->events =
        memory_grow(out->events, &self->handout_capacity, load->count, sizeof(handed_event));
    int64_t earliest_ms = INT64_MAX;
    for (size_t i = 0; i < load->count; i++) {
        const outgoing *event = &load->events[i];
        out->events[i] =
            (handed_event){event->facts.is_tombstone ? nullptr : event->payload,
                           (int32_t)event->length, event->head->format == FORMAT_VALUES};
        if (event->facts.source_ms < earliest_ms) earliest_ms = event->facts.source_ms;
        if (wants_metas) pack_meta(&out->metas, event, i == 0 || event->head != event[-1].head);
    }
    out->earliest_source_ms = (double)earliest_ms;
}

const handout *sink_await_batch(runner *caller, bool wants_metas) {
    sink_runner *self = (sink_runner *)caller;
    batch_list_clear(&self->cargo.batches);
    pthread_mutex_lock(&caller->crew->lock);
    custom_sink *sink = await_events(self);
    self->is_waiting = false;
    if (sink != nullptr) take_ready(self, sink);
    pthread_mutex_unlock(&caller->crew->lock);
    caller->program->stage.progress++;
    if (sink == nullptr) return nullptr;
    fill_handout(self, wants_metas);
    return &self->handout;
}

void sink_acknowledge(runner *caller, double first, double end, double weight) {
    pthread_mutex_lock(&caller->crew->lock);
    if (!caller->is_dismissed) {
        custom_sink *sink = caller->crew->owner;
        ledger_add(&sink->ledger, (span){first, end, weight});
        ((sink_runner *)caller)->held_count--;
        if (!sink->is_watched) lending_nudge(sink->host);
    }
    pthread_mutex_unlock(&caller->crew->lock);
}
