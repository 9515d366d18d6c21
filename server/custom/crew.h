// The threads and VMs that run one connector's own functions.
//
// A runner is a thread with a VM. It makes one call of lua/neap/custom at a time, which asks for
// its work through desk.h. Nothing can cut a call short, so one that is in the way is dismissed: it
// runs on alone, and must no longer touch its owner. A runner never calls the engine.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "engine/program.h"

typedef struct crew crew;

typedef enum runner_state { RUNNER_IDLE, RUNNER_CALLING, RUNNER_RETURNED } runner_state;

// The owner's struct for a runner starts with this.
typedef struct runner {
    crew *crew;
    struct shared_script *script;
    program *program; // its thread's

    // By the crew's lock. The owner takes a returned one back to idle.
    runner_state state;
    bool has_failed;
    overrun overrun;
    error failure;
    int64_t outdated_ms; // when a newer script came, by the steady clock, or 0
    atomic_bool is_dismissed;
    struct runner *next;
} runner;

typedef struct crew_terms {
    const char *module; // in lua/neap/custom
    size_t runner_size;
    void (*clear_runner)(runner *self); // on its thread, at its end
    // With the lock. Has the owner look at its runners.
    void (*alert)(void *owner);
} crew_terms;

struct crew {
    const crew_terms *terms;
    void *owner;
    char *name; // of the connector
    pthread_mutex_t lock;
    pthread_cond_t changed;

    // By the lock.
    struct shared_script *script;
    runner *runners; // all but the dismissed
    size_t thread_count;
    bool is_closed;
};

crew *crew_new(const crew_terms *terms, void *owner, const connector_host *host);
// Dismisses all, and gives them a moment to end. The last to go frees the crew.
void crew_close(crew *self);

// In the whole process, dismissed ones included.
bool crews_have_threads(void);

// These need the lock.

// Takes a copy, for the calls that start from now on.
void crew_take_script(crew *self, const script *next);
// Starts a call, on an idle runner that has the newest script or else a new one.
runner *crew_call(crew *self, error *err);
// From then on the runner is its thread's, which frees it.
void crew_dismiss(runner *one);
// The owner has seen how the call ended, or will wait for it no longer.
void crew_release(runner *one);
// Until the crew has changed, or this time of the steady clock.
void crew_wait_until(crew *self, int64_t due_ms);

static const int64_t CREW_NEVER_MS = INT64_MAX / 2;

// The pause before the next try, which grows with each. Zeroed, it is over.
typedef struct backoff {
    int64_t pause_ms;
    int64_t due_ms;
} backoff;

enum { LEAST_RETRY_MS = 50, MOST_RETRY_MS = 5000 };

void backoff_extend(backoff *self, int64_t least_ms, int64_t most_ms);

// Lowers `*due_ms` to a time that is still to come. Returns whether the time has come.
bool is_due(int64_t time_ms, int64_t now_ms, int64_t *due_ms);
