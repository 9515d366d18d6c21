// What a remote sink implements: a publisher, which takes committed events from the sink's outbox
// to their target. The outbox (server/outbox) does the rest: storage, order, retries with backoff,
// dead letters, `buffer`, status and shutdown.
//
// A publisher has a thread of its own, and its calls may block. They go:
//
//   open, then { connect, then { send [, commit] | tend }..., disconnect }..., close
//
// Events are numbered, without gaps. For exactly once, `send` opens a transaction in the target and
// puts the events and the shipment's `end` in it, under the outbox's `id`; `connect` reads that
// number back. Without that, a failure or a crash may send events again.
#pragma once

#include <stdatomic.h>

#include "codec/envelope.h"
#include "connectors/connector.h"

// Among the options of each connector that has a publisher.
#define OUTBOX_OPTION {"buffer", OPTION_SIZE, FOR_SINK}

// The outbox's side of one publisher. It outlives the publisher.
typedef struct publisher_host publisher_host;
struct publisher_host {
    const connector_host *connector; // for its options and names
    const char *id; // 32 random hex digits, the same for as long as the outbox's numbers go on
    // A call that waits should fail soon after this is set.
    atomic_bool is_stopping;
    // A call that fails may set this, as the least time before the next `connect`.
    int64_t retry_after_ms;
    // A `send` that is done may set this, to leave the events from this number on for the next.
    uint64_t early_end;
    // Any thread. Says why a call is still waiting. It shows until a call succeeds.
    void (*report_trouble)(publisher_host *self, const char *text);
};

// What the events that were written together have in common. An absent text is empty.
typedef struct outgoing_head {
    format format;
    const char *columns; // CSV and TSV: the header row, line end included
    size_t columns_length;
    const char *source;
    const char *partition;
    bool is_replayed; // they were dead letters
} outgoing_head;

// It points into memory that stays in place until its shipment is settled or `disconnect` returns.
typedef struct outgoing {
    uint64_t number;
    const outgoing_head *head;
    const char *target; // what the sink's function returned, or NULL if it has none
    envelope facts;
    const char *payload; // without a line end
    size_t length;
    char *refusal; // from outgoing_refuse
} outgoing;

// Publisher thread, during `send`. The target will never take the event, so it is a dead letter.
void outgoing_refuse(outgoing *self, const char *layout, ...) __attribute__((format(printf, 2, 3)));

// At least one event, in order. Numbers that are missing belong to dead letters. After a failure,
// the same events are sent again, unless `connect` finds that they have arrived.
typedef struct shipment {
    outgoing *events;
    size_t count;
    uint64_t end;   // past its last number
    uint64_t start; // its first, which may be that of a dead letter
} shipment;

typedef enum send_result {
    SEND_DONE,    // the target has all that were not refused, or will have after `commit`
    SEND_AGAIN,   // it has none; send those that were not refused, at once
    SEND_REFUSED, // it has none, because of some event, as `err` says; halving will find which
    SEND_FAILED,  // `disconnect` follows, and another try later
} send_result;

typedef enum manage_result { MANAGE_GOES_ON, MANAGE_STORE_FAILED, MANAGE_GIVES_UP } manage_result;

typedef struct publisher_class {
    // Loop thread. Does not wait for the target. A failure keeps the pipeline from starting.
    void *(*open)(publisher_host *host, error *err);
    // Optional. For exactly once, it first makes sure that no transaction of an earlier connection
    // can still commit, and then sets `*end` to the stored number, if there is one.
    bool (*connect)(void *self, uint64_t *end, error *err);
    send_result (*send)(void *self, const shipment *load, error *err);
    // Only for exactly once; the dead letters are stored by now. The outcome of a failure may be
    // unknown, since `connect` finds it out.
    bool (*commit)(void *self, error *err);
    // Optional; about once a second while there is nothing to send. It can fail as `send` does.
    bool (*tend)(void *self, error *err);
    // Optional; also after a `connect` that failed. What was sent and not committed must not stay.
    void (*disconnect)(void *self);
    // Optional; another thread, once `is_stopping` is set. Cuts short a call that cannot look.
    void (*interrupt)(void *self);
    // In place of all from `connect` to `disconnect`; see server/outbox/lending.h. It does not
    // wait, and is called again after any change, or at `*due_ms` of the steady clock.
    manage_result (*manage)(void *self, int64_t *due_ms, error *err);
    // Loop thread.
    void (*close)(void *self);
    // A shipment has at most this many events, and passes this size by at most one stored batch
    // (128 KiB, or one event). With a size of 1 it ends where it did before a crash.
    size_t max_events;
    size_t max_bytes;
    // After a shipment, events gather for this long, unless they fill another.
    int64_t gap_ms;
} publisher_class;
