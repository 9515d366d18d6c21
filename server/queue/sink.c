// neap.queue as a sink. Its events wait in a parcel, which the checkpoint's transaction appends.
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "lib/eid.h"
#include "queue/connector.h"
#include "queue/page.h"
#include "queue/queue.h"

// Expiry is looked for ten times in a retention, within these bounds, and may hold up the next
// checkpoint this long.
enum { LEAST_SWEEP_GAP_MS = 1000, MOST_SWEEP_GAP_MS = 60000, SWEEP_BUDGET_MS = 200 };

typedef struct queue_sink {
    connector_host *host;
    const char *queue; // NULL if a function chooses
    buffer head;
    parcel filling;

    // The committer's.
    parcel sealed;
    bell_grip bells;
    bool is_last;
    int64_t retention_ms; // -1 to keep all
    notes expiring;       // a key for each queue that it has written
    notes sweep;          // those of the sweep that is under way
    size_t sweep_cursor;
    bool has_more; // in the queue at the cursor
    int64_t next_sweep_ms;
} queue_sink;

static void sink_close(void *sink) {
    queue_sink *self = sink;
    bell_ring(&self->bells);
    parcel_clear(&self->filling);
    parcel_clear(&self->sealed);
    buffer_free(&self->head);
    notes_free(&self->expiring);
    notes_free(&self->sweep);
    free(self);
}

static void *sink_open(connector_host *host, error *err) {
    const char *queue = option_text(host->options, "queue", nullptr);
    const char *known = option_text(host->options, "default", queue);
    if (!queue_require_store(host, err) || (known && !queue_create(host->store, known, err))) {
        return nullptr;
    }
    queue_sink *self = memory_zeroed(1, sizeof *self);
    self->host = host;
    self->queue = queue;
    self->filling.data = self->sealed.data = host->store;
    self->retention_ms = (int64_t)option_number(host->options, "retention", -1);
    host->rests = self->retention_ms < 0;
    if (queue == nullptr) notes_merge(&self->expiring, &host->saved);
    if (queue != nullptr) notes_set(&self->expiring, queue, "", 0);
    return self;
}

static bool sink_write(void *sink, const sink_events *events, error *err) {
    queue_sink *self = sink;
    connector_host *host = self->host;
    size_t columns_length = events->header_length > 0 ? events->header_length - 1 : 0;
    self->head.length = 0;
    queue_head_pack(&self->head,
                    &(queue_head){events->format, host->pipeline, strlen(host->pipeline),
                                  events->header, columns_length});
    parcel_events added = {self->queue != nullptr ? self->queue : events->target, &self->head,
                           events->data, events->lengths, events->count};
    if (!parcel_add(&self->filling, &added, err)) return false;
    if (parcel_is_full(&self->filling)) host->hasten_checkpoint(host);
    return true;
}

static bool sink_prepare(void *sink, checkpoint_reason reason, notes *marks, error *err) {
    queue_sink *self = sink;
    (void)err;
    parcel_clear(&self->sealed);
    self->sealed = self->filling;
    self->filling = (parcel){.data = self->sealed.data};
    self->is_last = reason != CHECKPOINT_RUNNING;
    notes_merge(marks, &self->sealed.queues);
    return true;
}

static bool sink_sync(void *sink, error *err) {
    (void)err;
    parcel_pack(&((queue_sink *)sink)->sealed);
    return true;
}

static bool sink_transact(void *sink, error *err) {
    queue_sink *self = sink;
    return parcel_store(&self->sealed, &self->bells, &(queue_receipt){}, err);
}

static void start_sweep(queue_sink *self) {
    int64_t gap_ms = self->retention_ms / 10;
    gap_ms = gap_ms < LEAST_SWEEP_GAP_MS ? LEAST_SWEEP_GAP_MS : gap_ms;
    self->next_sweep_ms =
        clock_steady_ms() + (gap_ms > MOST_SWEEP_GAP_MS ? MOST_SWEEP_GAP_MS : gap_ms);
    notes_compact(&self->expiring);
    notes_clear(&self->sweep);
    notes_merge(&self->sweep, &self->expiring);
    self->sweep_cursor = 0;
}

static bool apply_retention(queue_sink *self, error *err) {
    int64_t start_ms = clock_steady_ms();
    uint64_t before_eid = eid_at_time(clock_wall_ms() - self->retention_ms);
    bool is_sweeping = self->sweep_cursor < self->sweep.packed.length;
    if (!is_sweeping && (self->is_last || start_ms >= self->next_sweep_ms)) start_sweep(self);
    note queue;
    for (size_t next = self->sweep_cursor;
         clock_steady_ms() < start_ms + SWEEP_BUDGET_MS && notes_next(&self->sweep, &next, &queue);
         next = self->sweep_cursor) {
        if (!queue_expire(self->host->store, queue.key, before_eid, &self->has_more, err))
            return false;
        if (!self->has_more) self->sweep_cursor = next;
    }
    return true;
}

static bool sink_committed(void *sink, error *err) {
    queue_sink *self = sink;
    bell_ring(&self->bells);
    bool expires = self->retention_ms >= 0;
    if (expires && self->queue == nullptr) notes_merge(&self->expiring, &self->sealed.queues);
    parcel_clear(&self->sealed);
    return !expires || apply_retention(self, err);
}

const sink_class QUEUE_SINK = {
    .open = sink_open,
    .check_target = queue_check_name,
    .write = sink_write,
    .prepare = sink_prepare,
    .sync = sink_sync,
    .transact = sink_transact,
    .committed = sink_committed,
    .close = sink_close,
    .guarantee = "exactly once",
    .wants_envelopes = true,
};
