// Queues: logs whose events are numbered by their eids (lib/eid.h), and the positions of their
// readers. The eids of one batch follow each other without a gap.
#pragma once

#include <stdint.h>

#include "store/store.h"

typedef struct stored_batch {
    uint64_t first_eid;
    uint64_t count;
    uint64_t preceding; // how many events the queue was given before these
    uint64_t kept_from; // eids below this are trimmed
    size_t length;
} stored_batch;

typedef struct queue_extent {
    bool exists;
    uint64_t next_eid; // the least that a new event can get
    uint64_t bytes;
    uint64_t first_eid; // of the events that were asked about; 0 if there are none
    uint64_t count;
} queue_extent;

const char *store_directory(const store *self);

// Returns whether it wants the next one too. It must not wait, since a transaction is open.
typedef bool batch_taker(void *context, stored_batch facts, const char *data);
// Hands over the batch that holds `from_eid`, and later ones.
bool store_fetch_queue(store *self, const char *queue, uint64_t from_eid, batch_taker *take,
                       void *context, error *err);
// Asks about the events from this eid on.
bool store_measure_queue(store *self, const char *queue, uint64_t from_eid, queue_extent *out,
                         error *err);
// Appends a note for each queue, with its name as the key, in order.
bool store_list_queues(store *self, notes *out, error *err);
// Appends a note for each source that reads the queue: its pipeline, and its position.
bool store_list_readers(store *self, const char *queue, notes *out, error *err);

// These belong in a transaction.

// Makes the queue if it is new. The first of the events gets `least_eid`, or else the next free
// one.
bool store_append_queue(store *self, const char *queue, const char *data, size_t length,
                        size_t count, uint64_t least_eid, uint64_t *first_eid, error *err);
// Hides the events before this eid, and frees some of their batches. `*has_more` asks for another
// call, which keeps each transaction short.
bool store_trim_queue(store *self, const char *queue, uint64_t before_eid, bool *has_more,
                      error *err);
// Gives some free pages back to the file system, and sets `*has_more` likewise.
bool store_shrink(store *self, bool *has_more, error *err);
