#include "connectors/http/claim.h"

#include <poll.h>

#include "base/clock.h"
#include "base/local_socket.h"
#include "base/log.h"
#include "connectors/http/front.h"

enum { REPLY_MS = 10000 };

static LIST_HEAD(, route_claim) granted;
// Without a server, the sources of a process share a front.
static front *own_front;
static size_t own_front_users;

// Finishes the message that begins at `start`, sends it, and waits for the reply.
static bool ask(channel *wire, size_t start, uint64_t *id, error *err) {
    if (wire->fd < 0) return error_system(err, "cannot reach the server's HTTP listener");
    channel_finish(wire, start);
    channel_flush(wire);
    channel_message reply;
    for (int64_t due_ms = clock_steady_ms() + REPLY_MS; !channel_receive(wire, &reply);) {
        int64_t left_ms = due_ms - clock_steady_ms();
        if (wire->has_ended || left_ms <= 0) {
            return error_set(err, "the server's HTTP listener does not answer");
        }
        poll(&(struct pollfd){wire->fd, POLLIN, 0}, 1, (int)left_ms);
    }
    *id = reply.id;
    int length = (int)(reply.content.end - reply.content.at);
    return length == 0 || error_set(err, "%.*s", length, reply.content.at);
}

bool claim_make(route_claim *self, const connector_host *host, const route_terms *terms,
                channel *wire, error *err) {
    const char *directory = host->server_directory;
    if (directory == nullptr) {
        if (own_front_users == 0 && (own_front = front_open(nullptr, err)) == nullptr) return false;
        own_front_users++;
        self->uses_own_front = true;
    }
    size_t start = channel_begin(wire, MESSAGE_CLAIM, 0);
    buffer_append(&wire->out, terms, sizeof *terms);
    buffer_append_text(&wire->out, host->pipeline);
    wire->fd = directory != nullptr ? local_socket_connect(directory, FRONT_SOCKET)
                                    : front_connect(own_front);
    if (!ask(wire, start, &self->id, err)) return false;
    LIST_INSERT_HEAD(&granted, self, entry);
    return true;
}

void claim_release(route_claim *self) {
    if (self->id != 0) LIST_REMOVE(self, entry);
    if (self->uses_own_front && --own_front_users == 0) front_close(own_front);
}

void claims_settle(const char *pipeline, const char *server_directory) {
    channel wire = {};
    size_t start = channel_begin(&wire, MESSAGE_SETTLE, 0);
    buffer_append(&wire.out, pipeline, strlen(pipeline) + 1);
    const route_claim *one;
    LIST_FOREACH(one, &granted, entry) varint_write(&wire.out, one->id);
    wire.fd = local_socket_connect(server_directory, FRONT_SOCKET);
    error err;
    // Routes that are left over only answer 503 in place of 404.
    if (!ask(&wire, start, &(uint64_t){}, &err)) log_printf(LOG_DEBUG, "%s", err.message);
    channel_close(&wire);
}
