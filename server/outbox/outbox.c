// An outbox's life, and what the engine can ask of it.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "outbox/parts.h"
#include "store/keyed.h"

static const double DEFAULT_BUFFER_BYTES = 1024.0 * 1024 * 1024;

static void report_trouble(publisher_host *host, const char *text) {
    outbox *self = (outbox *)host;
    pthread_mutex_lock(&self->lock);
    bool was_troubled = self->is_troubled;
    self->is_troubled = text != nullptr;
    pthread_mutex_unlock(&self->lock);
    if (text == nullptr && !was_troubled) return;
    self->owner.host->set_trouble(self->owner.host, text);
    pthread_cond_broadcast(&self->changed);
}

static void choose_id(outbox *self) {
    const char *saved = notes_get(&self->owner.host->saved, "id");
    uint64_t random[2] = {};
    uv_random(nullptr, nullptr, random, sizeof random, 0, nullptr);
    snprintf(self->id, sizeof self->id, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    if (saved != nullptr) snprintf(self->id, sizeof self->id, "%s", saved);
}

// A store that came from a backup must not catch up with its target unnoticed, so the limit is
// stored before anything is appended, and outlasts runs in which the target does not answer.
static void take_notes(outbox *self, notes *changes) {
    const notes *saved = &self->owner.host->saved;
    note one;
    for (size_t cursor = 0; notes_next(saved, &cursor, &one);) {
        if (strcmp(one.key, "refused") == 0) buffer_append(&self->refused, one.value, one.length);
    }
    if (notes_get(saved, "id") == nullptr) notes_set(changes, "id", self->id, OUTBOX_ID_LENGTH);
    const char *limit = notes_get(saved, "limit");
    self->limit = limit != nullptr ? strtoull(limit, nullptr, 10) : self->end;
    self->has_stored_limit = self->class->commit != nullptr;
    if (limit != nullptr || !self->has_stored_limit) return;
    char *text = text_format("%" PRIu64, self->limit);
    notes_set(changes, "limit", text, strlen(text));
    free(text);
}

static bool open_log(outbox *self, error *err) {
    const char *pipeline = self->owner.host->pipeline;
    char *name = outbox_log(pipeline, self->owner.key);
    outbox_extent extent = {};
    notes changes = {};
    bool opened = store_create_outbox(self->data, name, err) &&
                  store_measure_outbox(self->data, name, &extent, err);
    self->log = extent.log;
    self->trimmed = self->delivered = self->delivered_at_open = self->cargo.end = extent.delivered;
    self->end = extent.end;
    self->backlog_bytes = extent.weight;
    take_notes(self, &changes);
    opened = opened && store_put_notes(self->data, pipeline, self->owner.key, &changes, err);
    notes_free(&changes);
    free(name);
    return opened;
}

static void outbox_close(void *sink) {
    outbox *self = sink;
    outbox_stop(self);
    if (self->publisher != nullptr) self->class->close(self->publisher);
    if (self->reader != nullptr) store_close_reader(self->data, self->reader);
    if (!self->owner.host->durable) store_close(self->data);
    parcel_clear(&self->filling);
    parcel_clear(&self->sealed);
    batch_list_clear(&self->arriving);
    batch_list_clear(&self->fresh);
    batch_list_clear(&self->cargo.batches);
    free(self->cargo.events);
    buffer_free(&self->head);
    buffer_free(&self->target);
    buffer_free(&self->refused);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static bool start_courier(outbox *self, error *err) {
    errno = pthread_create(&self->courier, nullptr, courier_main, self);
    self->has_courier = errno == 0;
    return self->has_courier || error_system(err, "cannot start a thread");
}

outbox *outbox_open(const outbox_owner *owner, const publisher_class *publisher, error *err) {
    connector_host *host = owner->host;
    double buffer_bytes = option_number(host->options, "buffer", DEFAULT_BUFFER_BYTES);
    outbox *self = memory_zeroed(1, sizeof *self);
    *self = (outbox){
        .host = {host, self->id, .report_trouble = report_trouble},
        .owner = *owner,
        .class = publisher,
        .data = host->store,
        .buffer_bytes = buffer_bytes > 1 ? (uint64_t)buffer_bytes : 1,
        .filling = {host->store, .keeps_plain = true},
        .sealed = {host->store, .keeps_plain = true},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .is_busy = publisher->manage != nullptr,
        .halt_at = UINT64_MAX,
    };
    host->rests = true;
    choose_id(self);
    self->publisher = publisher->open(&self->host, err);
    if (self->publisher != nullptr &&
        (!host->durable ||
         (store_begin(self->data, err) && store_end(self->data, open_log(self, err), err))) &&
        start_courier(self, err)) {
        return self;
    }
    outbox_close(self);
    return nullptr;
}

void outbox_wait_until(outbox *self, int64_t due_ms) {
    struct timespec due = {due_ms / 1000, due_ms % 1000 * 1000000};
    pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &due);
}

outbox_figures outbox_await(outbox *self, int64_t most_ms) {
    int64_t due_ms = clock_steady_ms() + most_ms;
    pthread_mutex_lock(&self->lock);
    while ((self->delivered < self->end || self->is_busy) && !self->has_halted &&
           clock_steady_ms() < due_ms) {
        outbox_wait_until(self, due_ms);
    }
    outbox_figures figures = {
        self->end - self->delivered, self->backlog_bytes, self->delivered - self->delivered_at_open,
        self->is_troubled,           self->has_halted,    self->is_busy};
    pthread_mutex_unlock(&self->lock);
    return figures;
}

void outbox_foretell(outbox *self, outbox_ending ending) {
    pthread_mutex_lock(&self->lock);
    self->has_news |= self->ending != ending;
    self->ending = ending;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->changed);
}

void *outbox_publisher(const outbox *self) {
    return self->publisher;
}

void outbox_stop(outbox *self) {
    if (!self->has_courier) return;
    pthread_mutex_lock(&self->lock);
    self->host.is_stopping = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->changed);
    if (self->class->interrupt != nullptr) self->class->interrupt(self->publisher);
    pthread_join(self->courier, nullptr);
    self->has_courier = false;
}

const sink_class OUTBOX_SINK = {
    .write = outbox_write,
    .prepare = outbox_prepare,
    .sync = outbox_sync,
    .transact = outbox_transact,
    .committed = outbox_committed,
    .close = outbox_close,
};
