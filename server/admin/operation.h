// A change to one pipeline. A pipeline's operations are done one at a time, in order, each as a
// list of steps that may wait for its process or for a chore.
#pragma once

#include "admin/refusal.h"
#include "admin/tenant.h"

typedef enum operation_kind {
    OPERATION_START,   // the stored version, if the pipeline is due to start
    OPERATION_RECOVER, // decides on a restart
    OPERATION_LOAD,
    OPERATION_ROLLBACK,
    OPERATION_PAUSE,
    OPERATION_RESUME,
    OPERATION_RESET,
    OPERATION_REMOVE,
    OPERATION_REPLAY,
} operation_kind;

typedef enum operation_wait { AWAITS_NOTHING, AWAITS_ANSWER, AWAITS_EXIT } operation_wait;

typedef struct operation operation;
struct operation {
    // Whoever submits it may set these.
    buffer members; // of the request to the process, each with a comma in front
    bool purge;
    void (*done)(operation *self); // it is freed after this
    void *context;

    // For `done`.
    supervisor *owner;
    tenant *subject; // NULL if it was refused at once
    bool has_failed;
    refusal why;
    buffer answer; // the members that the process gave, as above

    operation_kind kind;
    STAILQ_ENTRY(operation) link;
    size_t step;
    operation_wait awaits;
    bool met_process; // there was one before it asked
    unsigned silent_checks;
    int64_t stored_version;
    uint64_t stored_positions;
};

operation *operation_new(operation_kind kind);
void operation_free(operation *self);
// Takes it over. `done` may be called before this returns.
void operation_submit(supervisor *owner, const char *name, operation *self);

// A step ends with one of these two, now or later.
void operation_continue(operation *self);
void operation_end(operation *self);
#define OPERATION_REFUSE(self, ...) \
    (REFUSE(&(self)->why, __VA_ARGS__), (self)->has_failed = true, operation_end(self))

// asking.c: the steps that involve the process.

// Sends the request, first starting a process if there is none.
void operation_ask(operation *self);
void operation_stop_process(operation *self);
// A chore that fills in `stored_version` and `stored_positions`.
bool operation_read_stored(void *context, error *err);
void operation_hear_answer(tenant *subject, json_value answer);
void operation_hear_exit(tenant *subject);
