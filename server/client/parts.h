// What the files of server/client share.
//
// A request goes from its caller, perhaps through a gate, to the exchange: a thread with a loop of
// its own, which owns all pools and links. Its answer comes back the same way.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "client/caller.h"
#include "connectors/client.h"

// For all that passes between threads here.
extern pthread_mutex_t client_lock;

struct client_target {
    const connector_class *class;
    char *name;
    options options;
    uint64_t hash;
    int64_t timeout_ms;
    int64_t retries;
    size_t links;
    atomic_size_t users;
};

typedef enum request_state {
    REQUEST_IDLE,
    REQUEST_GATED,
    REQUEST_SENT, // the exchange has it
    REQUEST_ANSWERED,
} request_state;

typedef TAILQ_HEAD(request_list, client_request) request_list;

struct client_request {
    client_call call; // first, so that client_finish can find the rest
    int32_t number;
    bool is_of_worker;
    client_target *target;
    buffer values; // of client_value
    buffer texts;
    int64_t timeout_ms;
    int64_t retries;
    TAILQ_ENTRY(client_request) place; // in the list in which it waits, if any
    TAILQ_ENTRY(client_request) sibling;

    // By the lock.
    caller *owner;
    request_state state;
    int64_t sent_ms;
    struct gate *gate; // or NULL
    bool has_ticket;
    bool lends_ticket;
    atomic_bool is_abandoned; // the exchange is to free it

    // The exchange's.
    struct pool *pool;
    struct pool_link *link; // during a try
    TAILQ_ENTRY(client_request) trying;
    atomic_bool has_finished;
    call_outcome outcome;
    int64_t due_ms; // when the try times out, or the next one may start
    int64_t failures;
};

typedef struct pool_link {
    client_link given; // first, so that client_retire can find the rest
    struct pool *owner;
    const client_class *class;
    void *client;
    size_t call_count;
    int64_t used_ms;
    bool has_served; // so it has reached its service
    atomic_bool is_retired;
    TAILQ_ENTRY(pool_link) place;

    // If its class blocks.
    pthread_t thread;
    uv_sem_t has_work;
    client_call *work; // NULL to end the thread
} pool_link;

typedef struct pool {
    client_target *target;
    request_list queued;
    request_list delayed; // after a failure
    request_list trying;
    TAILQ_HEAD(, pool_link) links; // those with room for a call come first
    size_t link_count;
    atomic_size_t worker_calls;
    bool is_touched;    // something may be able to go on
    int64_t due_ms;     // or else by this time
    bool has_retired;   // some link may have been since the last sweep
    int64_t backoff_ms; // 0 unless the last new link did not reach the service
    int64_t reopen_ms;  // when the next may try
    char *trouble;      // changed by the exchange, with the lock
    TAILQ_ENTRY(pool) place;
} pool;

// target.c
bool targets_equal(const client_target *a, const client_target *b);
client_target *target_share(client_target *self);

// caller.c. With the lock: hands a request back, or frees it if it is abandoned.
void request_answer(client_request *self);

// exchange.c
// With the lock. Each has the exchange take a turn.
void exchange_submit(client_request *request);
void exchange_drop_abandoned(void);
// Its own thread. The request goes back to its caller at the end of this turn.
void exchange_answer(client_request *request);
uv_loop_t *exchange_loop(void);

// pool.c. The exchange's thread.
pool *pool_new(client_target *target);
void pool_free(pool *self);
bool pool_has_calls(const pool *self);
void pool_hear_finish(pool *self, client_request *request, int64_t now_ms);
// Starts what can start, and ends what is due or abandoned. Sets `due_ms`.
void pool_tend(pool *self, int64_t now_ms);

// link.c. The exchange's thread. A link is NULL if it cannot have its thread.
pool_link *pool_link_open(pool *owner, error *err);
void pool_link_start(pool_link *self, client_call *call);
void pool_link_close(pool_link *self);
