// An outbox as a sink. Events wait in a parcel, which the checkpoint's transaction appends.
#include <stdlib.h>

#include "base/memory.h"
#include "outbox/parts.h"
#include "store/keyed.h"

// Events are not compressed while they are in memory, so it commits sooner than a queue does. It
// holds enough of them for a courier that keeps up with such checkpoints.
enum { COMMIT_AT_BYTES = PARCEL_FULL_BYTES / 4, MOST_FRESH_BYTES = 3 * COMMIT_AT_BYTES / 2 };

bool outbox_is_full(const outbox *self) {
    return self->backlog_bytes >= self->buffer_bytes;
}

bool outbox_write(void *sink, const sink_events *events, error *err) {
    outbox *self = sink;
    self->head.length = self->target.length = 0;
    outgoing_head_pack(&self->head,
                       &(outgoing_head){events->format, events->header, events->header_length,
                                        events->source, events->partition, events->is_replayed});
    if (events->target != nullptr) {
        buffer_append_byte(&self->target, '+');
        buffer_append_text(&self->target, events->target);
    }
    buffer_append_byte(&self->target, '\0');
    parcel_events added = {"",           &self->head, events->data, events->lengths, events->count,
                           &self->target};
    if (!parcel_add(&self->filling, &added, err)) return false;
    self->backlog_bytes += events->length;
    // A courier that has nothing committed cannot make room.
    if (self->filling.bytes >= COMMIT_AT_BYTES || parcel_is_full(&self->filling) ||
        outbox_is_full(self)) {
        self->owner.host->hasten_checkpoint(self->owner.host);
    }
    return true;
}

bool outbox_prepare(void *sink, checkpoint_reason reason, notes *marks, error *err) {
    outbox *self = sink;
    (void)reason;
    (void)err;
    parcel_clear(&self->sealed);
    parcel emptied = self->sealed;
    self->sealed = self->filling;
    self->filling = emptied;
    // Any mark makes sure of a transaction.
    if (self->sealed.queues.packed.length > 0) notes_set(marks, "id", self->id, OUTBOX_ID_LENGTH);
    return true;
}

bool outbox_sync(void *sink, error *err) {
    outbox *self = sink;
    (void)err;
    if (self->owner.host->durable) parcel_pack(&self->sealed);
    pthread_mutex_lock(&self->lock);
    self->next_number = self->end;
    self->fresh_bytes = self->fresh.bytes;
    self->trimming = self->trimmed;
    pthread_mutex_unlock(&self->lock);
    return true;
}

static bool store_scratch(outbox *self, const outbox_batch *facts, const buffer *bytes,
                          error *err) {
    if (self->data == nullptr) {
        store *scratch = store_open_scratch(err);
        if (scratch == nullptr) return false;
        pthread_mutex_lock(&self->lock);
        self->data = scratch;
        pthread_mutex_unlock(&self->lock);
    }
    return store_begin(self->data, err) &&
           store_end(self->data, store_append_outbox(self->data, self->log, facts, bytes, err),
                     err);
}

static bool append(void *sink, parcel_batch *one, error *err) {
    outbox *self = sink;
    outbox_batch facts = {self->next_number, one->count, one->weight};
    self->next_number += facts.count;
    bool is_held =
        one->plain != nullptr && self->fresh_bytes + self->arriving.bytes < MOST_FRESH_BYTES;
    bool stored = self->owner.host->durable
                      ? store_append_outbox(self->data, self->log, &facts, one->data, err)
                      : is_held || store_scratch(self, &facts, one->data, err);
    if (stored && is_held) {
        held_batch *held = memory_zeroed(1, sizeof *held);
        *held = (held_batch){facts, *one->plain};
        *one->plain = (buffer){};
        batch_list_add(&self->arriving, held);
    }
    return stored;
}

// Trimming goes first, so that the new batches take the pages of the old.
bool outbox_transact(void *sink, error *err) {
    outbox *self = sink;
    uint64_t trimmed = self->trimming;
    pthread_mutex_lock(&self->lock);
    self->trimming = self->delivered;
    pthread_mutex_unlock(&self->lock);
    return (self->trimming == trimmed ||
            store_trim_outbox(self->data, self->log, self->trimming, err)) &&
           parcel_visit(&self->sealed, append, self, err);
}

bool outbox_committed(void *sink, error *err) {
    outbox *self = sink;
    connector_host *host = self->owner.host;
    if (!host->durable && !parcel_visit(&self->sealed, append, self, err)) return false;
    pthread_mutex_lock(&self->lock);
    if (self->trimming > self->trimmed) outbox_note_trim(self, self->trimming);
    bool has_grown = self->next_number > self->end;
    self->end = self->next_number;
    self->has_news |= has_grown;
    while (self->arriving.first != nullptr) {
        batch_list_add(&self->fresh, batch_list_take(&self->arriving));
    }
    pthread_mutex_unlock(&self->lock);
    if (has_grown) pthread_cond_broadcast(&self->changed);
    parcel_clear(&self->sealed);
    return true;
}
