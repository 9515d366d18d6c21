// A request's way through the front: its route, its wait for the source, and its answer.
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/notes.h"
#include "connectors/http/front_parts.h"

enum {
    HOLD_MS = 1000,     // for a source to be replaced
    STALLED_MS = 10000, // a route whose oldest request is this old takes no more
    ANSWER_MS = 30000,
    MAX_WAITING = HTTP_MAX_CONNECTIONS / 2,
    MAX_WAITING_BYTES = 256 << 20,
    WRITE_BYTES = 128 * 1024,
};

static const char NOT_RUNNING[] = "the pipeline is paused, stopped or restarting";

static int64_t now_ms(const route *self) {
    return (int64_t)uv_now(&self->listener->owner->loop);
}

static route *find_route(listener *place, http_request *request) {
    uint64_t hash = terms_hash_path(request->path, strlen(request->path));
    unsigned method = terms_method_bit(request->method);
    unsigned allowed = 0;
    route *one;
    LIST_FOREACH(one, &place->routes, entry) {
        if (one->terms.path_hash != hash) continue;
        if (one->terms.methods & method) return one;
        allowed |= one->terms.methods;
    }
    if (allowed == 0) {
        http_refuse(request, 404, "no source has this path");
        return nullptr;
    }
    buffer names = {};
    terms_list_methods(&names, allowed);
    http_add_header(request, "Allow", buffer_text(&names));
    http_refuse(request, 405, "this path takes %s", names.data);
    buffer_free(&names);
    return nullptr;
}

// One request always has room, whatever `max_body` is.
static bool is_full(const route *self, size_t length) {
    const exchange *oldest = TAILQ_FIRST(&self->waiting);
    return oldest != nullptr && (self->waiting_count >= MAX_WAITING ||
                                 self->waiting_bytes + length > MAX_WAITING_BYTES ||
                                 now_ms(self) - oldest->since_ms > STALLED_MS);
}

// The request's route, or NULL if it has been refused.
static route *admit(listener *place, http_request *request) {
    route *self = find_route(place, request);
    if (self == nullptr) return nullptr;
    if (self->link == nullptr && now_ms(self) >= self->hold_until_ms) {
        http_refuse(request, 503, NOT_RUNNING);
    } else if (!terms_authorize(&self->terms, http_header(request, "Authorization"))) {
        http_add_header(request, "WWW-Authenticate", "Bearer");
        http_refuse(request, 401, "this path needs its token, as \"Authorization: Bearer TOKEN\"");
    } else if (is_full(self, request->body.length)) {
        http_refuse(request, 503, "the pipeline is full");
    } else {
        return self;
    }
    return nullptr;
}

void listener_on_head(void *context, http_request *request) {
    const route *self = admit(context, request);
    if (self == nullptr) return;
    request->max_body = self->terms.max_body;
    request->patience_ms = self->terms.patience_ms;
}

// The route may have changed while the body arrived, so it is asked again.
static void enqueue(listener *place, http_request *request, int64_t arrived_wall_ms) {
    route *self = admit(place, request);
    if (self == nullptr) return;
    exchange *added = memory_zeroed(1, sizeof *added);
    *added = (exchange){{}, request, ++place->owner->last_id, now_ms(self), arrived_wall_ms};
    TAILQ_INSERT_TAIL(&self->waiting, added, entry);
    if (self->first_unsent == nullptr) self->first_unsent = added;
    self->waiting_count++;
    self->waiting_bytes += request->body.length;
}

void listener_on_request(void *context, http_request *request) {
    enqueue(context, request, clock_wall_ms());
}

static http_request *dequeue(route *self, exchange *one) {
    http_request *request = one->request;
    if (self->first_unsent == one) self->first_unsent = TAILQ_NEXT(one, entry);
    TAILQ_REMOVE(&self->waiting, one, entry);
    self->waiting_count--;
    self->waiting_bytes -= request->body.length;
    free(one);
    return request;
}

static void refuse_before(route *self, const exchange *end, const char *reason) {
    for (exchange *one = TAILQ_FIRST(&self->waiting), *next; one != end; one = next) {
        next = TAILQ_NEXT(one, entry);
        http_refuse(dequeue(self, one), 503, "%s", reason);
    }
}

void route_refuse_all(route *self, const char *reason) {
    refuse_before(self, nullptr, reason);
}

// The requests that were held must meet the new source's terms.
void route_attach(route *self, source_link *link) {
    self->link = link;
    exchange *one = TAILQ_FIRST(&self->waiting);
    for (size_t left = self->waiting_count; left > 0; left--) {
        exchange *next = TAILQ_NEXT(one, entry);
        int64_t arrived_wall_ms = one->arrived_wall_ms;
        enqueue(self->listener, dequeue(self, one), arrived_wall_ms);
        one = next;
    }
}

void route_detach(route *self, bool took_nothing) {
    self->link = nullptr;
    self->hold_until_ms = now_ms(self) + HOLD_MS;
    if (!took_nothing) {
        refuse_before(self, self->first_unsent,
                      "the pipeline stopped before it answered; it may have taken these events");
    }
    self->first_unsent = TAILQ_FIRST(&self->waiting);
}

void route_take_answer(route *self, channel_message *answer) {
    exchange *one = TAILQ_FIRST(&self->waiting);
    while (one != nullptr && one->id < answer->id) one = TAILQ_NEXT(one, entry);
    if (one == nullptr || one->id != answer->id) return;
    http_request *request = dequeue(self, one);
    value_reader *content = &answer->content;
    unsigned status = (unsigned)varint_read(content);
    if (status != 200) {
        http_refuse(request, status, "%.*s", (int)(content->end - content->at), content->at);
        return;
    }
    char body[64];
    int length = snprintf(body, sizeof body, "{\"accepted\":%" PRIu64 "}\n", varint_read(content));
    http_answer(request, 200, "application/json", body, (size_t)length);
}

static void note_header(void *context, const char *name, const char *value) {
    notes *headers = context;
    size_t start = headers->packed.length;
    notes_set(headers, name, value, strlen(value));
    for (char *at = headers->packed.data + start; *at != '\0'; at++) *at = (char)tolower(*at);
}

static void put_request(channel *wire, const exchange *one, notes *headers) {
    notes_clear(headers);
    http_each_header(one->request, note_header, headers);
    size_t start = channel_begin(wire, MESSAGE_REQUEST, one->id);
    varint_write_signed(&wire->out, one->arrived_wall_ms);
    varint_write(&wire->out, headers->packed.length);
    buffer_append(&wire->out, headers->packed.data, headers->packed.length);
    buffer_append(&wire->out, one->request->body.data, one->request->body.length);
    channel_finish(wire, start);
}

// Only what the socket can take is copied for it, so a source that is stuck costs no more memory.
static void send_requests(route *self) {
    source_link *link = self->link;
    notes headers = {};
    while (self->first_unsent != nullptr && !link->is_blocked) {
        put_request(&link->wire, self->first_unsent, &headers);
        self->first_unsent = TAILQ_NEXT(self->first_unsent, entry);
        if (self->first_unsent == nullptr || link->wire.out.length >= WRITE_BYTES) link_flush(link);
    }
    notes_free(&headers);
    if (link->end_by_ms == 0) return;
    bool is_quiet =
        self->first_unsent == nullptr && !http_server_is_receiving(self->listener->server);
    if (!is_quiet && now_ms(self) < link->end_by_ms) return;
    link->is_ended = true;
    channel_put(&link->wire, MESSAGE_END, 0, "");
    link_flush(link);
}

bool route_tend(route *self) {
    const source_link *link = self->link;
    if (link != nullptr && !link->is_ended) send_requests(self);
    if (link == nullptr && now_ms(self) >= self->hold_until_ms) {
        route_refuse_all(self, NOT_RUNNING);
        return false;
    }
    const exchange *young = TAILQ_FIRST(&self->waiting);
    while (young != nullptr && now_ms(self) - young->since_ms >= ANSWER_MS) {
        young = TAILQ_NEXT(young, entry);
    }
    refuse_before(self, young, "the pipeline is stalled; it may still take these events");
    return young != nullptr || (link != nullptr && link->end_by_ms != 0 && !link->is_ended);
}
