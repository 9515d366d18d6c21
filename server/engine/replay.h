// Runs a pipeline's stored dead letters through its present script.
//
// They are read into jobs, in turn with live input, and each is removed by the checkpoint that
// holds its results. One that fails again is a new letter, which this replay does not come to.
#pragma once

#include <stdint.h>

#include "base/error.h"

// The letters that stay for one reason.
typedef struct kept_letters {
    char reason[320];
    uint64_t count;
    int64_t first_id;
} kept_letters;

// As a sentence, with their number and the first one's id.
void kept_letters_describe(const kept_letters *self, error *out);

enum { MAX_KEPT_REASONS = 16 };

typedef struct replay_result {
    uint64_t replayed;
    uint64_t failed_again; // of those
    uint64_t kept;
    uint64_t needing_force; // of those
    kept_letters reasons[MAX_KEPT_REASONS];
    size_t reason_count;
    bool is_complete; // otherwise the pipeline stopped first, and the rest of the letters stay
} replay_result;

// Loop thread. What the result counts is committed.
typedef void replay_listener(void *context, const replay_result *result);

struct pipeline;

// Loop thread. If it starts, `done` is called once, at the latest when the pipeline has stopped.
// The script must not change until then. `force` includes the letters that could overwrite a row.
bool pipeline_replay(struct pipeline *owner, bool force, replay_listener *done, void *context,
                     error *err);
