// A VM that has loaded a script.
#pragma once

#include "engine/plan.h"
#include "engine/script.h"

// A script that is loaded and ready for batches. One thread uses it at a time; it must not move.
typedef struct program {
    script *script;
    struct lua_State *lua; // replaced after a call that passes `timeout` or `memory`
    stage stage;
    plan plan;
} program;

// NULL if the script has a mistake, which `err` then places.
program *program_load(script *source, error *err);
// Runs a task until it stops. `source` is the one that gave its records. Fails if the VM or the
// state can no longer be used.
bool program_run(program *self, task *work, int64_t source, error *err);
// Replaces a VM that the guard has stopped.
bool program_renew(program *self, error *err);
// Between two tasks. These serve a connector's host; see connectors/connector.h.
ruling program_verify(program *self, int64_t source, const char *text, size_t length,
                      const notes *table, error *err);
ruling program_try_records(program *self, int64_t source, const batch *trial, size_t *index,
                           error *err);
void program_free(program *self);
