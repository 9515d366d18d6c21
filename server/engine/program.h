// A script, and a VM that has loaded it.
#pragma once

#include "engine/plan.h"

// A script as the user gave it. Every worker loads this same text.
typedef struct script {
    const char *path;
    char *name; // the file's stem, which names the pipeline
    buffer text;
    const char *const *settings; // each "name=value"
    size_t setting_count;
} script;

// A script that is loaded and ready for batches. One thread uses it at a time; it must not move.
typedef struct program {
    struct lua_State *lua;
    stage stage;
    plan plan;
} program;

bool script_read(script *self, const char *path, error *err);
void script_free(script *self);

// NULL if the script has a mistake, which `err` then places.
program *program_load(const script *source, error *err);
// Runs a task until it stops. `source` is the one that gave its records. Fails if the VM or the
// state can no longer be used.
bool program_run(program *self, task *work, int64_t source, error *err);
void program_free(program *self);
