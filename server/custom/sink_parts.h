// What the files of neap.sink and :processor share. A sink is a processor that acknowledges each
// batch when `write` returns.
//
// The outbox's courier manages the calls (sink_calls.c): it starts and ends them, and keeps events
// ready. Each call takes its batches and acknowledges them on its own thread (sink_desk.c). At most
// one is open, which means that it may take more.
#pragma once

#include "custom/crew.h"
#include "custom/ledger.h"
#include "outbox/lending.h"

enum { MOST_BATCH_BYTES = 4 * 1024 * 1024 };

typedef struct sink_runner {
    runner base;

    // Of its call; by the crew's lock.
    int64_t began_ms; // when it first asked for a batch, or 0
    uint64_t event_count;
    uint64_t held_count; // of tokens
    bool is_waiting;
    bool is_overdue; // its stretch of time has passed
    bool was_closed;

    // Its thread's.
    cargo cargo;
    handout handout;
    size_t handout_capacity;
} sink_runner;

typedef struct custom_sink {
    publisher_host *host;
    crew *crew;
    uint64_t batch_events;
    int64_t window_ms; // 0 if it has none
    size_t eager;
    int64_t grace_ms; // in which a call of an earlier version may return

    // By the crew's lock.
    sink_runner *open; // or NULL
    batch_list ready;
    uint64_t ready_events;
    uint64_t refill_below; // the courier is to be told once fewer are ready; 0 if it has no more
    ledger ledger;
    bool is_watched;      // the courier will soon look at the ledger without being told
    uint64_t call_events; // the most that a call gets; lowered when one passes a limit
    bool wants_call;      // even with no events
    backoff retry;

    // The courier's.
    uint64_t fetched; // the first number that has not been made ready
    bool has_started;
    bool has_called;
    bool rewinds;          // a call has left tokens behind
    unsigned idle_returns; // in a row, with nothing acknowledged
    int64_t window_end_ms;
    int64_t hurried_ms;
    bool is_troubled;
    error trouble; // to report once the lock is dropped, unless it is empty
} custom_sink;

// sink_calls.c. As in `publisher_class`.
manage_result custom_sink_manage(void *publisher, int64_t *due_ms, error *err);
// With the lock. The open call gets no more batches.
void custom_sink_close_call(custom_sink *self);

// sink_desk.c
void sink_runner_clear(runner *one);
