// What the files of the outbox share.
//
// A stored batch is a head, and then each event's length, target ("+" and its text, if it has one,
// and then a NUL), packed envelope and payload. It may be compressed. That is part of the store's
// format, and so are the sink's notes:
//
//   id       as the publisher gets it
//   refused  the numbers of dead letters that are still in the log, rising, as varints
//   limit    until the target has been asked: the highest number that it can rightly have
#pragma once

#include <pthread.h>

#include "outbox/outbox.h"
#include "queue/parcel.h"
#include "store/outboxes.h"

enum { OUTBOX_ID_LENGTH = 32 };

typedef struct held_batch {
    outbox_batch facts;
    buffer plain;
    outgoing_head head;
    struct held_batch *next;
} held_batch;

// In order. Zeroed, it is empty.
typedef struct batch_list {
    held_batch *first;
    held_batch *last;
    size_t bytes; // of memory
} batch_list;

// The batches that the courier is working on.
typedef struct cargo {
    batch_list batches;
    uint64_t end;
    uint64_t weight;
    outgoing *events; // all but dead letters
    size_t count;
    size_t capacity;
    size_t next; // the first that is not delivered
} cargo;

struct outbox {
    publisher_host host; // first, so that its functions can find the rest
    outbox_owner owner;
    const publisher_class *class;
    void *publisher;
    char id[OUTBOX_ID_LENGTH + 1];
    store *data; // the host's, or else a scratch one once that is needed
    int64_t log;
    uint64_t buffer_bytes;
    pthread_t courier;
    bool has_courier;
    _Atomic uint64_t backlog_bytes; // also of events that are not yet committed

    // By the turn to write.
    parcel filling;
    buffer head;
    buffer target;

    // The committer's.
    parcel sealed;
    uint64_t next_number;
    batch_list arriving;
    size_t fresh_bytes; // when it began
    uint64_t trimming;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    // By the lock. Numbers before `trimmed` are gone from the store.
    uint64_t trimmed;
    uint64_t delivered; // only the courier changes it
    uint64_t end;
    uint64_t delivered_at_open;
    int64_t untrimmed_since_ms;
    uint64_t untrimmed_bytes;
    batch_list fresh; // some of those that are not yet cargo, which spares reading them back
    bool is_troubled;
    bool has_halted;
    outbox_ending ending; // these three serve lending
    bool is_busy;
    bool has_news;

    // The courier's.
    cargo cargo;
    const held_batch *last_lent; // among the fresh ones, or NULL
    store *reader;
    buffer refused; // as the note has them
    uint64_t limit; // on the target's number
    bool has_stored_limit;
    uint64_t last_refused;
    uint32_t refused_in_a_row;
    uint64_t halt_at; // the number of the event that ends the run, or UINT64_MAX
    error halt_cause;
    bool may_shrink;
};

// intake.c. As in `sink_class`.

bool outbox_write(void *sink, const sink_events *events, error *err);
bool outbox_prepare(void *sink, checkpoint_reason reason, notes *marks, error *err);
bool outbox_sync(void *sink, error *err);
bool outbox_transact(void *sink, error *err);
bool outbox_committed(void *sink, error *err);

// batches.c

void batch_list_add(batch_list *self, held_batch *added);
// NULL if it is empty.
held_batch *batch_list_take(batch_list *self);
void batch_list_clear(batch_list *self);
void outgoing_head_pack(buffer *out, const outgoing_head *head);
// Adds its events to the cargo's. Returns false if it is damaged.
bool held_batch_unpack(held_batch *self, cargo *into);
// Whether it has as many events as it should, which splitting relies on.
bool held_batch_is_sound(const held_batch *self);
// Moves its first events, but not all, to a new batch with no weight.
held_batch *held_batch_split(held_batch *self, uint64_t count);
void held_batch_free(held_batch *self);

// cargo.c. The courier's. A failure of any is the store's.

// Fills the empty cargo with the next events, of which there are some.
bool cargo_load(outbox *self, error *err);
bool cargo_read_stored(outbox *self, uint64_t number, held_batch *out, error *err);
void cargo_note_backlog(outbox *self);
void cargo_note_delivery(outbox *self, uint64_t number, uint64_t freed_bytes);
// Takes all before this number as delivered.
bool cargo_advance(outbox *self, uint64_t number, error *err);
// Deletes what is delivered, in a transaction of its own.
bool outbox_trim(outbox *self, error *err);
// With the lock, after any transaction that has trimmed.
void outbox_note_trim(outbox *self, uint64_t trimmed);
// Gives some free pages back, and clears `may_shrink` with the last.
bool outbox_shrink(outbox *self, error *err);

// refusals.c. The courier's.

// Removes the events that are delivered, or are dead letters, from those that were just loaded.
void refusals_apply(outbox *self);
// Makes dead letters of the shipment's refused events, and takes them out of the cargo. One that is
// too many in a row stays, and sets `halt_at`.
bool refusals_settle(outbox *self, const shipment *load, error *err);

// courier.c

void *courier_main(void *argument);

// outbox.c. With the lock. Until it is told of a change, or this time of the steady clock.
void outbox_wait_until(outbox *self, int64_t due_ms);
