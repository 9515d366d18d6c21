// Shared by the files of the front. All but the orders belongs to its thread.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "connectors/http/channel.h"
#include "connectors/http/front.h"
#include "connectors/http/terms.h"
#include "http/server.h"

// A request that waits for its source's answer.
typedef struct exchange {
    TAILQ_ENTRY(exchange) entry;
    http_request *request;
    uint64_t id;
    int64_t since_ms; // by the loop's clock, as are all times here
    int64_t arrived_wall_ms;
} exchange;

// The front's end of a channel.
typedef struct source_link {
    LIST_ENTRY(source_link) entry;
    front *owner;
    uv_poll_t events;
    channel wire;
    struct route *route; // once it is claimed
    int64_t end_by_ms;   // 0 unless the source is winding down
    bool is_ended;       // it gets no more requests
    bool is_blocked;     // its socket is full
    bool has_left;
} source_link;

typedef struct route {
    LIST_ENTRY(route) entry;
    struct listener *listener;
    char *pipeline;
    route_terms terms;
    uint64_t claim;
    bool is_remembered;    // from the last server, and not claimed since
    source_link *link;     // NULL while no source serves it
    int64_t hold_until_ms; // without a link: requests wait this long for the next one
    TAILQ_HEAD(, exchange) waiting;
    exchange *first_unsent;
    size_t waiting_count;
    size_t waiting_bytes;
} route;

typedef struct listener {
    LIST_ENTRY(listener) entry;
    front *owner;
    http_address address;
    http_server *server;
    LIST_HEAD(, route) routes;
} listener;

struct front {
    char *directory; // or NULL
    pthread_t thread;
    uv_loop_t loop;
    uv_prepare_t tending;
    uv_timer_t alarm;
    int door; // the socket in the directory, or -1
    uv_poll_t knocks;
    LIST_HEAD(, listener) listeners;
    LIST_HEAD(, source_link) links;
    uint64_t last_id;
    buffer saved; // the routes as their file has them

    // One order at a time from other threads.
    pthread_mutex_t order_lock;
    uv_async_t order_given;
    uv_sem_t order_done;
    struct order *_Atomic order;
};

// front_links.c
void link_open(front *owner, int fd);
// Takes in all that the sources have sent, and so learns which of them are gone.
void links_catch_up(front *owner, const source_link *except);
void link_close(source_link *self);
// Returns whether all is sent. Otherwise the link is blocked until it is.
bool link_flush(source_link *self);

// front_routes.c
// Finds or makes the route, and listens on its address. It has no link.
route *routes_claim(front *owner, const char *pipeline, const route_terms *terms, error *err);
// Drops those that have no link, unless their claims are among the numbers in `kept`.
void routes_forget(front *owner, const char *pipeline, value_reader kept);
void routes_close(front *owner);

// front_memory.c. Both do nothing without a directory.
void routes_save(front *owner);
void routes_recall(front *owner);

// front_requests.c. The first two are the handlers of a listener's server.
void listener_on_head(void *context, http_request *request);
void listener_on_request(void *context, http_request *request);
void route_attach(route *self, source_link *link);
// With `took_nothing`, the requests that were sent wait for the next source.
void route_detach(route *self, bool took_nothing);
void route_take_answer(route *self, channel_message *answer);
void route_refuse_all(route *self, const char *reason);
// Sends what can be sent, and refuses what has waited too long. Returns whether anything is left
// that depends on the time.
bool route_tend(route *self);
