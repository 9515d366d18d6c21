// What the files of neap.source share.
//
// One runner calls `read` and `ack` in turns (source_desk.c), and stays a batch ahead of the
// workers (source.c). A foreman thread starts it again after an error or a reload, and speaks to
// the engine for it (source_foreman.c). The source's notes are:
//
//   position  as `read` gave it, in the encoding of state; absent or empty for none
//   events    how many were read up to there
//   unacked   if `ack` may not have had the position yet: its receipt in the run that stored it
#pragma once

#include "custom/crew.h"
#include "custom/desk.h"

typedef struct source_runner {
    runner base;
    source_desk desk; // its thread's
    source_turn turn; // by the crew's lock; TURN_LEAVE between two
} source_runner;

// `read` or `ack`.
typedef struct duty {
    backoff pause;
    char *trouble; // or NULL
} duty;

typedef struct custom_source {
    connector_host *host;
    crew *crew;
    pthread_t foreman;
    bool has_ack;
    int64_t poll_ms;

    // By the crew's lock.
    buffer position;
    batch pending;
    bool has_pending;
    uint64_t event_count; // before the pending ones
    duty duties[TURN_LEAVE];
    bool is_caught_up;
    bool has_ended;
    int64_t answered_ms; // when a read last gave events
    int64_t stop_ms;     // 0, or when a stop no longer waits for the read that is under way
    int64_t wake_ms;     // when the workers must ask again, if nothing comes before
    bool is_awaited;     // they have found nothing
    bool has_news;       // for the foreman
    bool is_closing;

    // By the same. Positions get receipts from 1, and wait for `ack` as a length and the bytes.
    buffer unacked;
    size_t unacked_start;
    uint64_t last_receipt;
    uint64_t committed_receipt;
    uint64_t acked_receipt;
} custom_source;

// With the lock. The runner that is in a call of `read`, or NULL.
static inline runner *source_reader(const custom_source *self) {
    runner *one = self->crew->runners;
    return one != nullptr && ((source_runner *)one)->turn == TURN_READ ? one : nullptr;
}

// source_desk.c
void source_runner_clear(runner *one);
// With the lock. Has `ack` get the present position once it is committed.
void source_expect_ack(custom_source *self);

// source_foreman.c
void *source_foreman_main(void *argument);
// With the lock.
void source_alert(void *owner);
// With the lock. The workers have something to find.
void source_wake(custom_source *self);
