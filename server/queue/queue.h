// What commands and the admin API do with queues. Each function may wait for the disk and for other
// writers. Those that only read take a store that is open either way.
#pragma once

#include "queue/parcel.h"
#include "store/queues.h"

// names.c

bool queue_check_name(const char *name, size_t length, error *err);
// Makes the queue, unless it exists.
bool queue_create(store *data, const char *queue, error *err);
// As store_measure_queue, but a queue that does not exist is an error.
bool queue_find(store *data, const char *queue, uint64_t from_eid, queue_extent *out, error *err);

// position.c

// Takes "earliest", "latest", an RFC 3339 time, an eid or the start of one, and gives the least eid
// that lies at or after that place. With `passes_eid`, a whole eid itself lies before it.
bool queue_place(const char *text, uint64_t next_eid, bool passes_eid, uint64_t *out, error *err);
// A reader's position is a note under the queue's name: the eid before the next that it wants.
void queue_note_position(notes *out, const char *queue, uint64_t next_eid);
bool queue_read_position(const char *text, uint64_t *next_eid, error *err);
// The least eid that some reader still wants, or EID_END. `pipeline` is then set to that reader.
bool queue_first_unread(store *data, const char *queue, uint64_t *out, buffer *pipeline,
                        error *err);
// Notes the position of the first event appended at or after `to_ms`, or else the queue's present
// end. INT64_MIN stands for the earliest event, and INT64_MAX for that end.
bool queue_reset(store *data, const char *queue, int64_t to_ms, notes *out, error *err);

// list.c

// Appends a line of JSON for each queue, or else a table for people.
bool queue_list(store *data, bool as_json, buffer *out, error *err);

// put.c

// Stores JSON Lines from a descriptor, committing as they come. At a bad line it fails, with all
// the lines before that one stored. Either way, the receipt and any message say what is stored.
bool queue_put_stream(store *data, const char *queue, int fd, queue_receipt *out, error *err);
bool queue_put_text(store *data, const char *queue, const char *text, size_t length,
                    queue_receipt *out, error *err);
// Appends {"stored":,"first":,"last":}.
void queue_write_receipt(buffer *out, const queue_receipt *receipt);

// read.c. Each hands lines of JSON to `emit`, with no transaction open.

typedef struct queue_range {
    const char *start; // as for queue_place; NULL for the earliest
    const char *stop;  // NULL for the present end
    uint64_t limit;
    bool follow; // waits at the present end
} queue_range;

bool queue_read(store *data, const char *queue, const queue_range *range, store_visitor *emit,
                void *context, error *err);
enum { QUEUE_TRACED_BY_DEFAULT = 100 };
// The event, and then its ancestors hop by hop; at most `limit` of one queue at each hop.
bool queue_trace(store *data, const char *queue, const char *eid, uint64_t limit,
                 store_visitor *emit, void *context, error *err);

// trim.c

// Deletes the events before a place, and counts them. Without `force`, it deletes nothing if any of
// them is unread.
bool queue_trim(store *data, const char *queue, const char *before, bool force, uint64_t *count,
                error *err);
// Deletes some of the events before this eid that all readers have read. `*has_more` asks for
// another call.
bool queue_expire(store *data, const char *queue, uint64_t before_eid, bool *has_more, error *err);
