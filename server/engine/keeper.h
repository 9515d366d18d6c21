// The state of a pipeline's steps as a whole: its keyspaces in the store, each worker's cache, and
// what a checkpoint takes from them.
#pragma once

#include "script/stage_parts.h"

// A timed keyspace notes each partition's time under its name, and under this how far it has fired.
#define DUE_NOTE "due"

// What was last put in a checkpoint; 0 if nothing was.
typedef struct noted_times {
    int64_t due_ms;
    int64_t *partition_ms;
    size_t capacity;
} noted_times;

typedef struct state_keeper {
    store *store; // the pipeline's, or a scratch one; NULL if no step keeps state
    keyspace *keyspaces;
    char **time_owners; // by keyspace: under which its times are noted, or NULL
    notes *saved_times; // by keyspace, as of the start
    noted_times *noted;
    size_t journaled_count; // rows in the journal
    int64_t folded_ms;      // when it was last empty

    // The committer's, from keeper_cut to keeper_release.
    size_t *frozen_counts; // by worker
    size_t frozen_count;
    notes *new_times;
    bool has_cut;
    bool folds;
    bool has_spilled; // rows are in the store provisionally
} state_keeper;

struct pipeline;
struct plan;

// Any thread. Refuses a script that would misread what is stored. `data` may be NULL.
bool keeper_check(store *data, const char *name, const struct plan *planned, error *err);
// Loop thread. Under a server, its transaction also stores the script.
bool keeper_open(struct pipeline *owner, error *err);
void keeper_close(struct pipeline *owner);
// Loop thread, before the workers start: the state of one of them.
stage_state *keeper_equip(struct pipeline *owner, size_t worker, error *err);

// At a barrier. `has_news` says whether the checkpoint holds anything else.
void keeper_cut(struct pipeline *owner, bool has_news, bool is_last);
bool keeper_has_changes(const struct pipeline *owner);
// In the checkpoint's transaction.
bool keeper_write(struct pipeline *owner, error *err);
void keeper_release(struct pipeline *owner, bool written);
// Once the workers have ended: says which steps still have something to emit.
void keeper_log_open_work(struct pipeline *owner);
