// What a script's top level asked for. A plan never changes once it is loaded.
#pragma once

#include <stdint.h>

#include "connectors/connector.h"
#include "script/stage.h"

enum { MAX_WORKERS = 256 };

// A script as the user gave it. Every worker loads this same text.
typedef struct script {
    const char *path;
    char *name; // the file's stem, which names the pipeline
    buffer text;
    const char *const *settings; // each "name=value"
    size_t setting_count;
} script;

typedef struct endpoint {
    const connector_class *connector;
    char *name;
    char *place; // in the script
    format format;
    options options;
    cells columns; // of a sink, as given or as its type has them
} endpoint;

typedef struct plan {
    endpoint *sources;
    size_t source_count;
    endpoint *sinks;
    size_t sink_count;
    unsigned workers; // 0: one for each core
    uint32_t max_failures;
    int64_t checkpoint_ms;
    char *graph; // drawn as text
} plan;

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
// Runs the batch that `stage` was begun with. Fails only if the VM can no longer be used.
bool program_run(program *self, size_t source, error *err);
void program_free(program *self);
