// What lua/neap/custom calls on a runner's thread (crew.h). Each wait starts `timeout` afresh.
#pragma once

#include <stdint.h>

#include "codec/batch.h"

struct runner;

// source_desk.c

typedef enum source_turn { TURN_READ, TURN_ACK, TURN_LEAVE } source_turn;

typedef struct source_desk {
    buffer position; // in the encoding of state; empty for none. A read may replace it
    batch events;    // that a read has made
} source_desk;

source_desk *source_desk_of(struct runner *caller);
// Takes the last turn as done, and waits for the next. `has_ended` is for a read that gave nothing.
source_turn source_await_turn(struct runner *caller, bool has_ended);

// sink_desk.c

// Events by their numbers in the outbox, and what they count for in its backlog.
typedef struct span {
    double first;
    double end;
    double weight;
} span;

typedef struct handed_event {
    const char *payload; // NULL for a tombstone
    int32_t length;
    bool is_value; // in the encoding of state, and not in a format
} handed_event;

// Valid until the next one is asked for.
typedef struct handout {
    span span;
    double earliest_source_ms;
    handed_event *events;
    int32_t count;
    buffer metas; // for handed_meta_next
} handout;

// Waits for the call's next batch. NULL if it gets no more.
const handout *sink_await_batch(struct runner *caller, bool wants_metas);
// Once at most for each batch, during the call that got it.
void sink_acknowledge(struct runner *caller, double first, double end, double weight);

typedef struct handed_meta {
    const char *source; // NULL if these are as for the event before
    const char *partition;
    envelope facts;
} handed_meta;

void handed_meta_next(value_reader *from, handed_meta *out);
