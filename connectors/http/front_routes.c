// Who holds which route, and the sockets that the routes need.
#include <stdlib.h>

#include "base/memory.h"
#include "connectors/http/front_parts.h"

static const size_t MAX_ARRIVING_BYTES = (size_t)256 << 20;

static void drop_route(route *self, const char *reason) {
    route_refuse_all(self, reason);
    LIST_REMOVE(self, entry);
    free(self->pipeline);
    free(self);
}

static void close_listener(listener *self) {
    for (route *one = LIST_FIRST(&self->routes), *next; one != nullptr; one = next) {
        next = LIST_NEXT(one, entry);
        drop_route(one, "the server is stopping");
    }
    http_server_close(self->server);
    LIST_REMOVE(self, entry);
    free(self);
}

static listener *open_listener(front *owner, const http_address *address, error *err) {
    int fd = http_listen(address, err);
    if (fd < 0) return nullptr;
    listener *self = memory_zeroed(1, sizeof *self);
    http_settings settings = {self, listener_on_head, listener_on_request, MAX_ARRIVING_BYTES};
    *self = (listener){.owner = owner, .address = *address};
    self->server = http_server_new(&owner->loop, fd, &settings, err);
    if (self->server == nullptr) {
        free(self);
        return nullptr;
    }
    LIST_INSERT_HEAD(&owner->listeners, self, entry);
    return self;
}

// A remembered route binds nobody, since its pipeline may be gone from the store.
static bool gives_way(const route *self, const char *pipeline) {
    return self->is_remembered || (self->link == nullptr && strcmp(self->pipeline, pipeline) == 0);
}

static const route *route_in_the_way(const listener *self, const char *pipeline) {
    const route *one;
    LIST_FOREACH(one, &self->routes, entry) {
        if (!gives_way(one, pipeline)) return one;
    }
    return nullptr;
}

// A port may be held under another host, such as 0.0.0.0 for 127.0.0.1.
static listener *find_listener(front *owner, const char *pipeline, const http_address *address,
                               error *err) {
    listener *rival = nullptr;
    listener *one;
    LIST_FOREACH(one, &owner->listeners, entry) {
        if (strcmp(one->address.text, address->text) == 0) return one;
        if (one->address.socket.v4.sin_port == address->socket.v4.sin_port) rival = one;
    }
    listener *opened = open_listener(owner, address, err);
    if (opened != nullptr || rival == nullptr) return opened;
    const route *other = route_in_the_way(rival, pipeline);
    if (other == nullptr) {
        close_listener(rival);
        return open_listener(owner, address, err);
    }
    error_set(err, "cannot listen on %s: the pipeline %s has that port as %s; use the same host",
              address->text, other->pipeline, rival->address.text);
    return nullptr;
}

static bool overlaps(const route *self, const route_terms *terms) {
    return self->terms.path_hash == terms->path_hash && (self->terms.methods & terms->methods) != 0;
}

static bool is_free(const listener *place, const char *pipeline, const route_terms *terms,
                    error *err) {
    const route *one;
    LIST_FOREACH(one, &place->routes, entry) {
        if (!overlaps(one, terms) || gives_way(one, pipeline)) continue;
        if (strcmp(one->pipeline, pipeline) == 0) {
            return error_set(err, "another source of this pipeline has that route");
        }
        return error_set(err, "the pipeline %s has that route; use another path, or remove it",
                         one->pipeline);
    }
    return true;
}

route *routes_claim(front *owner, const char *pipeline, const route_terms *terms, error *err) {
    listener *place = find_listener(owner, pipeline, &terms->address, err);
    if (place == nullptr || !is_free(place, pipeline, terms, err)) return nullptr;
    route *self = nullptr;
    for (route *one = LIST_FIRST(&place->routes), *next; one != nullptr; one = next) {
        next = LIST_NEXT(one, entry);
        if (!overlaps(one, terms)) continue;
        if (self != nullptr) drop_route(self, "the route has changed");
        self = one;
    }
    if (self == nullptr) {
        self = memory_zeroed(1, sizeof *self);
        self->listener = place;
        TAILQ_INIT(&self->waiting);
        LIST_INSERT_HEAD(&place->routes, self, entry);
    }
    free(self->pipeline);
    self->pipeline = text_copy(pipeline);
    self->terms = *terms;
    self->claim = ++owner->last_id;
    self->is_remembered = false;
    return self;
}

static bool is_among(uint64_t claim, value_reader claims) {
    while (claims.at < claims.end) {
        if (varint_read(&claims) == claim) return true;
    }
    return false;
}

void routes_forget(front *owner, const char *pipeline, value_reader kept) {
    for (listener *place = LIST_FIRST(&owner->listeners), *later; place != nullptr; place = later) {
        later = LIST_NEXT(place, entry);
        for (route *one = LIST_FIRST(&place->routes), *next; one != nullptr; one = next) {
            next = LIST_NEXT(one, entry);
            if (one->link != nullptr || strcmp(one->pipeline, pipeline) != 0) continue;
            if (!is_among(one->claim, kept)) drop_route(one, "the route is gone");
        }
        if (LIST_EMPTY(&place->routes)) close_listener(place);
    }
    routes_save(owner);
}

void routes_close(front *owner) {
    for (listener *place = LIST_FIRST(&owner->listeners), *later; place != nullptr; place = later) {
        later = LIST_NEXT(place, entry);
        close_listener(place);
    }
}
