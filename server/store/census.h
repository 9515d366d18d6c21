// Counts the stored rows of keyed state.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "store/store.h"

typedef struct state_size {
    int64_t rows;
    int64_t bytes; // of keys and values
} state_size;

// Sets a note with a state_size for each pipeline that has keyspaces. The journal is left out. It
// reads every row, in many short transactions, and fails once `*is_cancelled` is set.
bool store_measure_state(store *self, const atomic_bool *is_cancelled, notes *out, error *err);
// Zero if the pipeline has no note.
state_size state_size_of(const notes *sizes, const char *pipeline);
