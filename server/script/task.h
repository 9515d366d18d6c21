// One worker's share of one level of a batch.
//
// Level 0 runs the batch's records. Each step that keeps state belongs to a later level, and gets
// its events as messages, in position order, on the worker that owns their key. A task that has
// made a lot pauses, and goes on once its output has been passed on.
#pragma once

#include <stdint.h>

#include "codec/batch.h"
#include "script/output.h"
#include "state/timeline.h"

enum { TASK_PAUSE_BYTES = 1024 * 1024 };

typedef enum task_state {
    TASK_RUNNING,
    TASK_CAUGHT_UP,  // it has done all before the frontier
    TASK_PAUSED,     // at `stopped_at`
    TASK_NEEDS_TURN, // the same, until all before that is delivered
    TASK_HALTED,     // by a failure that stops the pipeline
    TASK_ABANDONED,  // nothing more is delivered, so it has stopped waiting
} task_state;

typedef struct task {
    uint32_t level;
    const batch *input;
    const time_news *news;
    const item_ref *inbox; // from level 1
    uint32_t count;        // of records, or of messages in the inbox
    uint32_t next;
    const place *frontier; // from level 1: every message before this has arrived
    bool has_begun;
    bool has_turn; // all before its next record or message is delivered
    task_state state;
    place stopped_at;
    output output;
} task;
