// The events that one transaction will append, gathered into batches by queue and compressed. What
// outgrows memory waits in a nameless file in the data directory. One thread uses a parcel at a
// time. Outboxes use them too.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "queue/bell.h"

// A writer commits when it has this much, since more would keep other writers waiting.
enum { PARCEL_FULL_BYTES = 8 * 1024 * 1024 };

// Zeroed but for its first two members, it is empty and ready.
typedef struct parcel {
    store *data;      // or NULL, to use the directory for temporary files
    bool keeps_plain; // beside the compressed bytes, which are then made only by parcel_pack
    struct open_batch **batches; // in the order in which they were begun
    size_t count;
    size_t capacity;
    void *latest; // a search tree: each queue's last batch
    size_t bytes; // that the batches hold in memory
    struct ZSTD_CCtx_s *packer;
    buffer packed;
    FILE *spilled;
    notes queues; // a key for each, perhaps more than once
} parcel;

typedef struct queue_receipt {
    uint64_t count;
    uint64_t first_eid;
    uint64_t last_eid;
    bool met_bad_line; // a put stopped there
} queue_receipt;

typedef struct parcel_events {
    const char *queue;
    const buffer *head; // opens each batch that holds them; for a queue, a packed queue_head
    const char *data;   // each is a packed envelope and a payload
    const uint32_t *lengths;
    size_t count;
    const buffer *prefix; // NULL, or what is put in front of each
} parcel_events;

bool parcel_add(parcel *self, const parcel_events *added, error *err);
static inline bool parcel_is_full(const parcel *self) {
    return self->bytes >= PARCEL_FULL_BYTES || self->spilled != nullptr;
}
// Compresses the batches that are not full, which is best done before the transaction.
void parcel_pack(parcel *self);
// Appends a stored batch, uncompressed. One that is damaged gives no bytes.
void parcel_unpack(buffer *room, const char *data, size_t length);

typedef struct parcel_batch {
    const char *queue;
    const buffer *data; // to be stored
    buffer *plain;      // NULL unless it is at hand. The visitor may take it, once done with `data`
    size_t count;
    size_t weight; // the sum of its events' lengths
} parcel_batch;

typedef bool parcel_visitor(void *context, parcel_batch *one, error *err);
// Visits the batches in the order in which they were begun.
bool parcel_visit(parcel *self, parcel_visitor *visit, void *context, error *err);
// Appends them to their queues. In a transaction, after which the caller rings the bells. It adds
// to the receipt.
bool parcel_store(parcel *self, bell_grip *bells, queue_receipt *receipt, error *err);
// Frees all that it holds.
void parcel_clear(parcel *self);
