// The courier's events: from memory or from the store, and out of both once they are delivered.
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/memory.h"
#include "outbox/parts.h"
#include "queue/spares.h"
#include "store/keyed.h"
#include "store/queues.h"

// With more than this waiting, the file has grown enough to be worth shrinking afterwards.
enum { LARGE_BACKLOG_BYTES = 64 * 1024 * 1024 };

bool cargo_read_stored(outbox *self, uint64_t number, held_batch *out, error *err) {
    if (self->reader == nullptr) self->reader = store_open_log_reader(self->data, err);
    buffer stored = {};
    bool read = self->reader != nullptr &&
                store_fetch_outbox(self->reader, self->log, number, &out->facts, &stored, err);
    if (read && out->facts.weight >= SPARES_LEAST_BYTES) spares_make_room(&out->plain);
    if (read) parcel_unpack(&out->plain, stored.data, stored.length);
    buffer_free(&stored);
    return read;
}

static bool load_batch(outbox *self, error *err) {
    cargo *load = &self->cargo;
    pthread_mutex_lock(&self->lock);
    bool is_fresh = self->fresh.first != nullptr && self->fresh.first->facts.first == load->end;
    held_batch *next = is_fresh ? batch_list_take(&self->fresh) : memory_zeroed(1, sizeof *next);
    pthread_mutex_unlock(&self->lock);
    bool read = is_fresh || cargo_read_stored(self, load->end, next, err);
    batch_list_add(&load->batches, next);
    if (!read) return false;
    if (!held_batch_unpack(next, load)) {
        return error_set(err, "its outbox is damaged at event %" PRIu64, load->end);
    }
    load->end = next->facts.first + next->facts.count;
    load->weight += next->facts.weight;
    return true;
}

void cargo_note_backlog(outbox *self) {
    self->may_shrink |= self->backlog_bytes > LARGE_BACKLOG_BYTES && self->owner.host->durable;
}

bool cargo_load(outbox *self, error *err) {
    cargo *load = &self->cargo;
    pthread_mutex_lock(&self->lock);
    uint64_t end = self->end;
    pthread_mutex_unlock(&self->lock);
    cargo_note_backlog(self);
    // A publisher that takes few events at a time still loads whole batches.
    while (load->end < end && load->weight < self->class->max_bytes &&
           load->count < self->class->max_events) {
        if (!load_batch(self, err)) return false;
    }
    refusals_apply(self);
    return true;
}

void cargo_note_delivery(outbox *self, uint64_t number, uint64_t freed_bytes) {
    pthread_mutex_lock(&self->lock);
    if (self->delivered == self->trimmed) self->untrimmed_since_ms = clock_steady_ms();
    self->delivered = number;
    self->untrimmed_bytes += freed_bytes;
    self->backlog_bytes -= freed_bytes;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->changed);
    // Writing goes on meanwhile, so this errs towards waking.
    if (2 * (self->backlog_bytes + freed_bytes) >= self->buffer_bytes) {
        self->owner.host->wake(self->owner.host);
    }
}

static void move_on(outbox *self, uint64_t number) {
    cargo *load = &self->cargo;
    while (load->next < load->count && load->events[load->next].number < number) load->next++;
    bool is_done = number == load->end;
    uint64_t freed = is_done ? load->weight : 0;
    if (is_done) {
        batch_list_clear(&load->batches);
        load->count = load->next = load->weight = 0;
    }
    cargo_note_delivery(self, number, freed);
}

bool cargo_advance(outbox *self, uint64_t number, error *err) {
    while (self->delivered < number) {
        if (self->cargo.batches.first == nullptr && !cargo_load(self, err)) return false;
        move_on(self, number < self->cargo.end ? number : self->cargo.end);
    }
    return true;
}

void outbox_note_trim(outbox *self, uint64_t trimmed) {
    self->trimmed = trimmed;
    self->untrimmed_bytes = 0;
    self->untrimmed_since_ms = clock_steady_ms();
}

bool outbox_trim(outbox *self, error *err) {
    pthread_mutex_lock(&self->lock);
    store *data = self->delivered > self->trimmed ? self->data : nullptr;
    pthread_mutex_unlock(&self->lock);
    if (data != nullptr) {
        if (!store_begin(data, err) ||
            !store_end(data, store_trim_outbox(data, self->log, self->delivered, err), err)) {
            return false;
        }
        fault_pass(FAULT_OUTBOX_TRIMMED);
    }
    pthread_mutex_lock(&self->lock);
    outbox_note_trim(self, self->delivered);
    pthread_mutex_unlock(&self->lock);
    return true;
}

bool outbox_shrink(outbox *self, error *err) {
    return store_begin(self->data, err) &&
           store_end(self->data, store_shrink(self->data, &self->may_shrink, err), err);
}
