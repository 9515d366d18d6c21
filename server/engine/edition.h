// One version of a script, loaded into a VM for each worker.
#pragma once

#include "engine/program.h"

// It starts zeroed but for its script, and must not move.
typedef struct edition {
    script script;
    const plan *plan;   // the first program's
    program **programs; // by worker; NULL until loaded
    size_t worker_count;
} edition;

// Loads the first program. `workers` is 0 for as many as the script says.
bool edition_load_first(edition *self, unsigned workers, error *err);
// Loads all the others, side by side.
bool edition_load_rest(edition *self, error *err);
void edition_free(edition *self);
