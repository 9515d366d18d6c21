// What a connector implements so that scripts can call its service. server/client does the rest:
// pools, queueing, timeouts, retries with backoff, waiting for a service that is down, and status.
//
// Connectors with equal options share one pool, among all VMs and across reloads. A pool opens
// links (connections) as calls need them, and closes those that are broken or long idle, so a link
// never reconnects. The calls on a link go:
//
//   open, { start, [abort,] client_finish }..., close
//
// All are made on the clients' own loop thread, unless the class `blocks`.
//
// The methods that scripts see are in lua/neap/clients/KIND.lua, which returns a table of them.
// Each checks its arguments and ends in `calls.make(self, ...)` of lua/neap/calls.lua, which waits
// and returns the reply, or raises. The values after `self` are the call's `arguments`.
#pragma once

#include <stdatomic.h>

#include "client/values.h"
#include "connectors/connector.h"

// The pool's side of one link. It lasts until `close` returns.
typedef struct client_link {
    // Those that are FOR_CLIENT. `timeout`, `retries` and `connections` need no declaring.
    const options *options;
    uv_loop_t *loop;
} client_link;

// One try of a call. It stays in place from `start` to client_finish.
typedef struct client_call {
    const client_value *arguments;
    size_t argument_count;
    client_reply reply; // empty at `start`; see client/values.h
    error problem;      // with any outcome but CALL_DONE; secrets that are registered get hidden
    // Set this once the service is reached, in `start` or `abort` at the latest. A timeout before
    // that is waited out, and not counted.
    atomic_bool has_reached;
    atomic_bool is_aborted; // set just before `abort`
    int64_t retry_after_ms; // a failure may set the least time before the next try
    void *data;             // the client's own
} client_call;

typedef enum call_outcome {
    CALL_DONE,
    CALL_REFUSED,     // an error in the script at once, since another try would end the same
    CALL_FAILED,      // the same, but only after `retries` more tries
    CALL_BROKEN,      // as CALL_FAILED; the link is retired, and so are the pool's idle ones
    CALL_UNREACHABLE, // the link is retired, and the call is tried until the service is back
} call_outcome;

// Ends a try, exactly once, also from within `start` or `abort`. No function of the class is called
// before the present callback has returned.
void client_finish(client_call *call, call_outcome outcome);
// Loop thread. The link gets no more calls, and is closed when it has none.
void client_retire(client_link *link);

typedef struct client_class {
    // Does not wait, and cannot fail: it may begin to connect, and the first call tells how it
    // went.
    void *(*open)(client_link *link);
    void (*start)(void *self, client_call *call);
    // The time is up, or nobody waits any more. It must lead to client_finish, at once or soon.
    // `problem` is then the pool's to write.
    void (*abort)(void *self, client_call *call);
    // It has no calls. The loop runs on until closing handles are done.
    void (*close)(void *self);
    // Each link then has a thread of its own for `start`, which finishes the call before it
    // returns. `abort` comes from the loop thread meanwhile, or just after that client_finish.
    bool blocks;
    size_t links;          // at most, unless the script sets `connections`
    size_t calls_per_link; // under way at once; 1 if it blocks
} client_class;

// A VM that belongs to no worker may make calls once it has run `calls.allow_blocking()`. They then
// block its thread, and raise an error soon after this flag is set. NULL takes the flag away.
void client_stop_thread_by(const atomic_bool *is_stopping);
