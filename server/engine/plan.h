// What a script's top level asked for. A plan never changes once it is loaded.
#pragma once

#include <stdint.h>

#include "connectors/connector.h"
#include "script/stage_parts.h"

enum { MAX_WORKERS = 256 };

typedef struct endpoint {
    const connector_class *connector;
    char *name;
    char *place; // in the script
    format format;
    options options;
    cells columns;   // of a sink, as given or as its type has them
    int64_t idle_ms; // of a source
    bool *awaits;    // of a source, by source: the tables that are read to their end before it
    char *table;     // of a source: NULL, or one whose rows a dead letter could overwrite
} endpoint;

// Where a dead letter goes back into a later level; see lua/neap/replay.lua.
typedef struct entrance {
    char *place;
    char *branch;
    char *table; // as in `endpoint`
    bool has_twins;
    int32_t entry;
    uint32_t level;
} entrance;

// A step as reports give it. Its figures are sums of a stage's `counts`, which are by node.
typedef struct step_plan {
    char *name;
    char *kind;
    bool *feeders;  // the nodes whose events it gets
    bool *emitters; // those whose events are its own
    bool *members;  // those in which it can fail
} step_plan;

typedef struct plan {
    endpoint *sources;
    size_t source_count;
    endpoint *sinks;
    size_t sink_count;
    keyspace_plan *keyspaces;
    size_t keyspace_count;
    entrance *entrances;
    size_t entrance_count;
    size_t wave; // the records for one round of calls; 0 if no step can wait for a service
    size_t level_count;
    step_plan *steps; // only if they are counted
    size_t step_count;
    size_t node_count; // they are numbered from 1
    bool has_timers;
    bool holds_credential; // in the script's own text or parameters; known only under a server
    size_t memory_bytes;
    unsigned workers; // 0: one for each core
    uint32_t max_failures;
    int64_t checkpoint_ms;
    int64_t timeout_ms;
    char *graph;         // drawn as text
    char **loaded_paths; // the script, its modules and the files that its top level read
    size_t loaded_path_count;
} plan;

// As lua/neap/options.lua names them, in the order of option_type's bits.
enum { OPTION_TYPE_COUNT = 8 };
extern const char *const OPTION_TYPE_NAMES[OPTION_TYPE_COUNT];
option_type option_type_named(const char *name);

struct lua_State;
// Takes the plan from the top of the stack, and has the connectors check their options.
bool plan_read(plan *self, struct lua_State *lua, error *err);
void plan_free(plan *self);

// plan_compare.c. Whether one open connector can serve both.
bool endpoints_match(const endpoint *a, const endpoint *b);
// Whether they have the same connectors, stores and levels.
bool plans_share_layout(const plan *a, const plan *b);
