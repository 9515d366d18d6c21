// What a pipeline keeps from one version of its script to the next: the store, the connectors that
// stay open, and its totals. Private to server/engine.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "engine/run.h"
#include "store/store.h"

typedef struct pipeline_home pipeline_home;

// An open connector, and its side of the engine.
typedef struct connection {
    connector_host host; // first, so that the host's functions can find the rest
    pipeline_home *home;
    const connector_class *class;
    const sink_class *sink; // the class's, or an outbox's in its place
    option_role role;
    char *key; // under which the store keeps its notes
    char *name;
    options options;
    void *connector;
    bool is_kept;  // for the next version; set before the pipeline is asked to stop
    bool is_spent; // by the pipeline's lock: it has been finished, and cannot be kept
    _Atomic uint64_t events;
    pthread_mutex_t lock;
    struct port *port; // by that lock; NULL between two versions
    char *trouble;     // by that lock, or NULL

    // If it has an outbox.
    uint32_t max_failures; // these two are the courier's
    buffer place;
    bool has_halted; // these three by `lock`
    bool may_retry;
    error halt_cause;

    struct connection *next;
} connection;

typedef struct tally {
    _Atomic uint64_t events_in, events_out, failures;
    _Atomic uint64_t checkpoints, checkpoint_ns, last_checkpoint_ns;
    _Atomic int64_t last_latency_ms;
} tally;

struct pipeline_home {
    const char *name;
    const run_settings *settings;
    uv_loop_t *loop;
    store *store; // NULL without a data directory
    // Loop thread. The pipeline has committed a new version, or is over.
    void (*on_change)(void *context);
    void *context;
    tally tally;
    connection *kept;
    connection *closed; // their handles may still be closing
};

// Any thread. Claims the pipeline's name, and recovers its state.
bool home_open_store(pipeline_home *self, error *err);
// Runs the loop until all connectors are closed; nothing else may keep it alive.
void home_close(pipeline_home *self);

// connection.c. Loop thread.

// The caller frees it.
char *connection_key(const endpoint *planned, option_role role);
// Gives the port a connection that was kept, or else opens one.
connection *connection_attach(pipeline_home *home, struct port *user, option_role role, error *err);
// Any thread. Tells one that stays open of the next version.
void connection_take_script(connection *self, const script *next);
// Closes it, unless it is to be kept.
void connection_detach(connection *self);
void connections_close_kept(pipeline_home *home);
// Once the loop has turned since they were closed.
void connections_free_closed(pipeline_home *home);
