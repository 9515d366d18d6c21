// The events that one transaction will append, gathered into batches by queue and compressed. What
// outgrows memory waits in a nameless file in the data directory. One thread uses a parcel at a
// time.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "queue/bell.h"

// A writer commits when it has this much, since more would keep other writers waiting.
enum { PARCEL_FULL_BYTES = 8 * 1024 * 1024 };

// Zeroed but for `data`, it is empty and ready.
typedef struct parcel {
    store *data;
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

// Each event is a packed envelope and a payload. `head` is a packed queue_head.
bool parcel_add(parcel *self, const char *queue, const buffer *head, const char *events,
                const uint32_t *lengths, size_t count, error *err);
static inline bool parcel_is_full(const parcel *self) {
    return self->bytes >= PARCEL_FULL_BYTES || self->spilled != NULL;
}
// Compresses the batches that are not full, which is best done before the transaction.
void parcel_pack(parcel *self);
// In a transaction, after which the caller rings the bells. It adds to the receipt.
bool parcel_store(parcel *self, bell_grip *bells, queue_receipt *receipt, error *err);
// Frees all that it holds.
void parcel_clear(parcel *self);
