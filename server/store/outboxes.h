// Outboxes: logs whose events are numbered from 0, and are deleted once they are delivered.
#pragma once

#include <stdint.h>

#include "store/store.h"

// The name of the log, for the owner of a sink's notes. The caller frees it.
char *outbox_log(const char *pipeline, const char *owner);

// All zero if there is no such outbox.
typedef struct outbox_extent {
    int64_t log;
    uint64_t delivered; // the first number that is not known to be
    uint64_t end;
    uint64_t weight;
} outbox_extent;

bool store_measure_outbox(store *self, const char *name, outbox_extent *out, error *err);

// Appends a note for each of the pipeline's outboxes that holds events, with its owner as the key.
bool store_list_backlogs(store *self, const char *pipeline, notes *out, error *err);

typedef struct outbox_batch {
    uint64_t first;
    uint64_t count;
    uint64_t weight; // what it counts for in the backlog
} outbox_batch;

// Replaces `data` with that of the batch that holds this number. `out` is zeroed if none does.
bool store_fetch_outbox(store *self, int64_t log, uint64_t number, outbox_batch *out, buffer *data,
                        error *err);

// These belong in a transaction.

bool store_create_outbox(store *self, const char *name, error *err);
bool store_append_outbox(store *self, int64_t log, const outbox_batch *facts, const buffer *data,
                         error *err);
bool store_trim_outbox(store *self, int64_t log, uint64_t delivered, error *err);
