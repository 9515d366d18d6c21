#include "connectors/redis/session.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { SILENCE_MS = 5000, CONNECT_PATIENCE_MS = 10000 };

bool redis_session_init(redis_session *self, const options *given, error *err) {
    redis_link_init(&self->link, &self->address);
    self->bell = eventfd(0, EFD_CLOEXEC);
    bool has_bell = self->bell >= 0 || error_system(err, "cannot wait for Redis");
    return has_bell && redis_address_read(&self->address, given, err);
}

void redis_session_free(redis_session *self) {
    redis_link_close(&self->link);
    redis_address_free(&self->address);
    if (self->bell >= 0) close(self->bell);
}

static bool await_socket(redis_session *self, int64_t patience_ms, error *err) {
    struct pollfd watched[] = {{self->link.wire.fd, self->link.wire.awaited}, {self->bell, POLLIN}};
    for (int64_t waited_ms = SILENCE_MS; poll(watched, 2, SILENCE_MS) == 0;
         waited_ms += SILENCE_MS) {
        error_set(err, "Redis at %s does not answer", self->address.shown);
        if (patience_ms > 0 && waited_ms >= patience_ms) return false;
        self->was_silent = true;
        if (self->report_silence != nullptr) self->report_silence(self->owner, err->message);
    }
    return !self->is_interrupted || error_set(err, "the wait for Redis was cut short");
}

bool redis_session_connect(redis_session *self, error *err) {
    redis_link *link = &self->link;
    redis_link_close(link);
    struct addrinfo *candidates = nullptr;
    int status = getaddrinfo(self->address.host, self->address.port, &WIRE_HINTS, &candidates);
    if (!redis_link_begin(link, status != 0 ? gai_strerror(status) : nullptr, candidates, err))
        return false;
    for (redisReply *unasked; redis_link_step(link, &unasked, err);) {
        if (unasked != nullptr) {
            redis_explain(unasked, err);
            freeReplyObject(unasked);
            return false;
        }
        if (link->is_ready) return true;
        if (!await_socket(self, CONNECT_PATIENCE_MS, err)) return false;
    }
    return false;
}

redisReply *redis_session_receive(redis_session *self, error *err) {
    redisReply *reply;
    while (redis_link_step(&self->link, &reply, err) && reply == nullptr &&
           await_socket(self, self->patience_ms, err)) {
    }
    return reply;
}

void redis_session_interrupt(redis_session *self) {
    self->is_interrupted = true;
    eventfd_write(self->bell, 1);
}
