// neap.redis as a client. A call's arguments are one command. Those that start in one turn of the
// loop are sent together, and replies come back in their order.
#include "connectors/redis/client.h"

#include <poll.h>
#include <stdlib.h>

#include "base/memory.h"
#include "connectors/redis/link.h"

// A server runs one command at a time, so more connections would only thin out the pipelines.
enum { MOST_LINKS = 4, MOST_CALLS = 256 };

typedef struct redis_client {
    client_link *pooled;
    redis_address address;
    redis_link link;
    uv_getaddrinfo_t lookup;
    uv_timer_t soon;
    uv_poll_t *watch; // or NULL
    short watched;
    unsigned holders; // of its memory: the timer, and the look-up while that lasts
    bool has_ended;
    client_call *calls[MOST_CALLS]; // a ring of those that a reply is due for; NULL once aborted
    size_t first;
    size_t count;
} redis_client;

static void release(redis_client *self) {
    if (--self->holders > 0) return;
    redis_address_free(&self->address);
    free(self);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static void stop_watching(redis_client *self) {
    if (self->watch != nullptr) uv_close((uv_handle_t *)self->watch, free_handle);
    self->watch = nullptr;
    self->watched = 0;
}

static client_call *take_call(redis_client *self) {
    client_call *call = self->calls[self->first];
    self->first = (self->first + 1) % MOST_CALLS;
    self->count--;
    return call;
}

static void disconnect(redis_client *self) {
    self->has_ended = true;
    stop_watching(self);
    redis_link_close(&self->link);
}

// Commands are sent only once it is ready, so until then waiting repeats none.
static void give_up(redis_client *self, const error *cause) {
    call_outcome outcome = self->link.is_ready ? CALL_BROKEN : CALL_UNREACHABLE;
    bool blames_first = self->link.is_flooded;
    disconnect(self);
    client_retire(self->pooled);
    for (; self->count > 0; blames_first = false) {
        client_call *call = take_call(self);
        if (call == nullptr) continue;
        call->problem = *cause;
        client_finish(call, blames_first ? CALL_REFUSED : outcome);
    }
}

// An error inside a list, which only a script can put there, becomes its text.
static void copy_reply(client_reply *out, const redisReply *reply) {
    if (reply->type == REDIS_REPLY_INTEGER) {
        reply_integer(out, reply->integer);
    } else if (reply->type == REDIS_REPLY_ARRAY) {
        reply_list(out);
        for (size_t i = 0; i < reply->elements && out->bytes.length <= MAX_REPLY_BYTES; i++) {
            copy_reply(out, reply->element[i]);
        }
        reply_end(out);
    } else if (reply->str != nullptr) {
        reply_text(out, reply->str, reply->len);
    } else {
        reply_null(out);
    }
}

static void answer(client_call *call, const redisReply *reply) {
    if (reply->type != REDIS_REPLY_ERROR) {
        copy_reply(&call->reply, reply);
        client_finish(call, CALL_DONE);
        return;
    }
    redis_explain(reply, &call->problem);
    bool must_wait = redis_is_unavailable(reply) || redis_error_is(reply, "NOAUTH ");
    client_finish(call, must_wait ? CALL_UNREACHABLE : CALL_REFUSED);
}

static bool exchange(redis_client *self, error *err) {
    redisReply *reply;
    while (redis_link_step(&self->link, &reply, err)) {
        if (reply == nullptr) return true;
        bool is_expected = self->count > 0 || redis_explain(reply, err);
        client_call *call = is_expected ? take_call(self) : nullptr;
        if (call != nullptr) answer(call, reply);
        freeReplyObject(reply);
        if (!is_expected) return false;
    }
    return false;
}

static void on_ready(uv_poll_t *handle, int status, int events);

static void go_on(redis_client *self) {
    const redis_wire *wire = &self->link.wire;
    if (wire->fd < 0) return;
    // The descriptor may be closed for another, and libuv must let go of it before that.
    if (!wire->has_peer) stop_watching(self);
    error err;
    if (!exchange(self, &err)) {
        give_up(self, &err);
        return;
    }
    if (self->watch == nullptr) {
        self->watch = memory_zeroed(1, sizeof *self->watch);
        uv_poll_init(self->pooled->loop, self->watch, wire->fd);
        self->watch->data = self;
    }
    if (wire->awaited == self->watched) return;
    self->watched = wire->awaited;
    uv_poll_start(
        self->watch,
        (self->watched & POLLIN ? UV_READABLE : 0) | (self->watched & POLLOUT ? UV_WRITABLE : 0),
        on_ready);
}

// After an error libuv stops watching, and the socket's own calls then tell the cause.
static void on_ready(uv_poll_t *handle, int status, int events) {
    (void)events;
    redis_client *self = handle->data;
    if (status < 0) self->watched = 0;
    go_on(self);
}

static void on_soon(uv_timer_t *handle) {
    go_on(handle->data);
}

static void on_found(uv_getaddrinfo_t *lookup, int status, struct addrinfo *candidates) {
    redis_client *self = lookup->data;
    error err;
    if (self->has_ended) {
        uv_freeaddrinfo(candidates);
    } else if (redis_link_begin(&self->link, status != 0 ? uv_strerror(status) : nullptr,
                                candidates, &err)) {
        go_on(self);
    } else {
        give_up(self, &err);
    }
    release(self);
}

static void *open_link(client_link *pooled) {
    redis_client *self = memory_zeroed(1, sizeof *self);
    error checked_before;
    redis_address_read(&self->address, pooled->options, &checked_before);
    redis_link_init(&self->link, &self->address);
    self->link.max_reply_bytes = MAX_REPLY_BYTES;
    self->pooled = pooled;
    self->holders = 2;
    uv_timer_init(pooled->loop, &self->soon);
    self->soon.data = self->lookup.data = self;
    int status = uv_getaddrinfo(pooled->loop, &self->lookup, on_found, self->address.host,
                                self->address.port, &WIRE_HINTS);
    if (status != 0) on_found(&self->lookup, status, nullptr);
    return self;
}

static void start(void *state, client_call *call) {
    redis_client *self = state;
    if (self->has_ended) {
        error_set(&call->problem, "cannot connect to Redis at %s", self->address.shown);
        client_finish(call, CALL_UNREACHABLE);
        return;
    }
    resp_head(&self->link.out, '*', call->argument_count);
    for (size_t i = 0; i < call->argument_count; i++) {
        resp_add(&self->link.out, call->arguments[i].text, call->arguments[i].length);
    }
    self->calls[(self->first + self->count++) % MOST_CALLS] = call;
    if (!uv_is_active((uv_handle_t *)&self->soon)) uv_timer_start(&self->soon, on_soon, 0, 0);
}

// Its reply may still come, so it keeps its place, and the link takes no more.
static void abort_call(void *state, client_call *call) {
    redis_client *self = state;
    call->has_reached = self->link.is_ready;
    if (!self->link.is_ready) {
        error cause;
        error_set(&cause, "Redis at %s does not answer", self->address.shown);
        give_up(self, &cause);
        return;
    }
    for (size_t i = 0; i < MOST_CALLS; i++) {
        if (self->calls[i] == call) self->calls[i] = nullptr;
    }
    client_retire(self->pooled);
    client_finish(call, CALL_FAILED);
}

static void on_closed(uv_handle_t *timer) {
    release(timer->data);
}

static void close_link(void *state) {
    redis_client *self = state;
    disconnect(self);
    uv_close((uv_handle_t *)&self->soon, on_closed);
}

const client_class REDIS_CLIENT = {
    .open = open_link,
    .start = start,
    .abort = abort_call,
    .close = close_link,
    .links = MOST_LINKS,
    .calls_per_link = MOST_CALLS,
};
