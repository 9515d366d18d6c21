// What the front hears from its sources.
#include <stdlib.h>

#include "base/memory.h"
#include "connectors/http/front_parts.h"

// Bodies that are still arriving get this long when a source winds down.
enum { WIND_DOWN_MS = 2000 };

static void free_link(uv_handle_t *events) {
    source_link *self = events->data;
    channel_close(&self->wire);
    free(self);
}

void link_close(source_link *self) {
    if (self->route != nullptr) route_detach(self->route, self->has_left);
    LIST_REMOVE(self, entry);
    uv_close((uv_handle_t *)&self->events, free_link);
}

static void claim(source_link *self, value_reader *content) {
    route_terms terms;
    error err = {""};
    const char *packed = value_take_bytes(content, sizeof terms);
    if (packed == nullptr || self->route != nullptr) return;
    memcpy(&terms, packed, sizeof terms);
    char *pipeline = text_copy_length(content->at, (size_t)(content->end - content->at));
    // The source that this one replaces has closed its socket, but that may not have been seen.
    links_catch_up(self->owner, self);
    self->route = routes_claim(self->owner, pipeline, &terms, &err);
    free(pipeline);
    bool is_granted = self->route != nullptr;
    channel_put(&self->wire, MESSAGE_REPLY, is_granted ? self->route->claim : 0,
                is_granted ? "" : err.message);
    link_flush(self);
    if (!is_granted) return;
    route_attach(self->route, self);
    routes_save(self->owner);
}

static void settle(source_link *self, const value_reader *content) {
    const char *end_of_name = memchr(content->at, '\0', (size_t)(content->end - content->at));
    if (end_of_name == nullptr || self->route != nullptr) return;
    links_catch_up(self->owner, self);
    routes_forget(self->owner, content->at, (value_reader){end_of_name + 1, content->end});
    channel_put(&self->wire, MESSAGE_REPLY, 0, "");
    link_flush(self);
}

static void take_messages(source_link *self) {
    channel_message heard;
    while (channel_receive(&self->wire, &heard)) {
        if (heard.kind == MESSAGE_CLAIM) claim(self, &heard.content);
        if (heard.kind == MESSAGE_SETTLE) settle(self, &heard.content);
        if (self->route == nullptr) continue;
        if (heard.kind == MESSAGE_ANSWER) route_take_answer(self->route, &heard);
        if (heard.kind == MESSAGE_LEAVE) self->has_left = true;
        if (heard.kind == MESSAGE_WIND_DOWN) {
            self->end_by_ms = (int64_t)uv_now(&self->owner->loop) + WIND_DOWN_MS;
        }
    }
    // A child that is between fork and exec may keep the socket of a source that has left.
    if (self->wire.has_ended || self->has_left) link_close(self);
}

void links_catch_up(front *owner, const source_link *except) {
    for (source_link *one = LIST_FIRST(&owner->links), *next; one != nullptr; one = next) {
        next = LIST_NEXT(one, entry);
        if (one != except && one->route != nullptr) take_messages(one);
    }
}

static void on_events(uv_poll_t *handle, int status, int kinds) {
    source_link *self = handle->data;
    if (kinds & UV_WRITABLE) link_flush(self);
    if (status != 0 || (kinds & UV_READABLE)) take_messages(self);
    // After an error, libuv no longer watches the socket.
    if (status != 0 && !uv_is_closing((uv_handle_t *)handle)) link_close(self);
}

bool link_flush(source_link *self) {
    bool is_blocked = !channel_flush(&self->wire);
    if (is_blocked != self->is_blocked) {
        uv_poll_start(&self->events, UV_READABLE | (is_blocked ? UV_WRITABLE : 0), on_events);
    }
    self->is_blocked = is_blocked;
    return !is_blocked;
}

void link_open(front *owner, int fd) {
    source_link *self = memory_zeroed(1, sizeof *self);
    self->owner = owner;
    self->wire.fd = fd;
    uv_poll_init(&owner->loop, &self->events, fd);
    self->events.data = self;
    uv_poll_start(&self->events, UV_READABLE, on_events);
    LIST_INSERT_HEAD(&owner->links, self, entry);
}
