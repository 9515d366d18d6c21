// The data of a queue's batch: a head, and then each event's length, packed envelope and payload.
// The whole may be one zstd frame, whose first bytes no head has. This is part of the store's
// format. A page is some batches that were fetched together.
#pragma once

#include "codec/envelope.h"
#include "codec/format.h"
#include "store/queues.h"

// What a batch's events have in common.
typedef struct queue_head {
    format kind;
    const char *writer; // its pipeline's name
    size_t writer_length;
    const char *columns; // CSV and TSV: the header row, without its line end
    size_t columns_length;
} queue_head;

void queue_head_pack(buffer *out, const queue_head *head);

// Points into its page.
typedef struct queue_event {
    const queue_head *head;
    envelope facts;
    uint64_t ordinal; // how many events the queue was given before it
    const char *payload;
    size_t length;
} queue_event;

typedef struct queue_page {
    const char *queue;
    uint64_t from_eid;
    value_reader batches;
    value_reader events;
    queue_head head;
    uint64_t next_eid;
    uint64_t next_ordinal;
} queue_page;

// Fetches about a batch's worth from this eid on, into `room`, which it empties first.
bool queue_page_fetch(queue_page *self, store *data, const char *queue, uint64_t from_eid,
                      buffer *room, error *err);
bool queue_page_next(queue_page *self, queue_event *out);
// Fails if queue_page_next stopped at damage.
bool queue_page_check(const queue_page *self, error *err);
