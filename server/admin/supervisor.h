// The server: it keeps a process running for each pipeline, and answers on the admin socket.
//
// Everything here belongs to the loop's thread, which never waits for the store, a process or a
// client. What may wait is a chore.
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>
#include <uv.h>

#include "admin/serve.h"
#include "connectors/http/front.h"
#include "http/server.h"
#include "store/store.h"

enum { MAX_PIPELINES = 1000, MAX_NAME_LENGTH = 100 };

typedef struct state_census {
    notes sizes; // see store/census.h
    bool has_sizes;
    notes coming; // the chore's
    atomic_bool is_cancelled;
    uint64_t began_ms;
    uint64_t due_ms;
} state_census;

typedef struct supervisor {
    const serve_settings *settings;
    char *directory; // absolute
    uv_loop_t loop;
    store *catalog;               // holds the claim on the directory; only chores may use it
    TAILQ_HEAD(, tenant) tenants; // in order of name
    size_t tenant_count;
    LIST_HEAD(, survey) surveys;
    http_server *admin;      // NULL once it is closed, and with it every request
    http_server *monitoring; // or NULL
    front *ingest;
    state_census census;
    uv_signal_t interrupt;
    uv_signal_t terminate;
    uv_timer_t closing;
    uv_timer_t deadline;
    bool is_stopping;
    serve_result result;
} supervisor;

// Finishes a stop, if one has begun and no pipeline is busy any more.
void supervisor_notice_rest(supervisor *self);
// census.c. Starts a new count, unless one is under way or the last is recent.
void census_refresh(supervisor *owner);
