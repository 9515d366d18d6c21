#include "connectors/redis/link.h"

#include "base/memory.h"

// hiredis moves what it has not parsed to the front after each kilobyte, so little is fed at once.
enum { READ_BYTES = 16 * 1024, KEEP_BYTES = 1024 * 1024, DEFAULT_MAX_REPLY_BYTES = 1 << 30 };

void redis_link_init(redis_link *self, const redis_address *address) {
    *self = (redis_link){{address, .fd = -1}, .max_reply_bytes = DEFAULT_MAX_REPLY_BYTES};
}

static bool fail(const redis_link *self, error *err) {
    return error_wrap(err, "%s Redis at %s",
                      self->is_ready ? "lost the connection to" : "cannot connect to",
                      self->wire.address->shown);
}

bool redis_link_begin(redis_link *self, const char *lookup_failure, struct addrinfo *candidates,
                      error *err) {
    self->is_refused = self->is_flooded = false;
    self->reader = redisReaderCreate();
    if (lookup_failure != nullptr) error_set(err, "%s", lookup_failure);
    return (lookup_failure == nullptr && wire_begin(&self->wire, candidates, err)) ||
           fail(self, err);
}

void redis_link_push(redis_link *self) {
    const buffer *bytes = self->is_ready ? &self->out : &self->wire.address->greeting;
    error ignored;
    for (size_t moved = 1; self->wire.is_open && moved > 0 && self->sent < bytes->length;) {
        wire_write(&self->wire, bytes->data + self->sent, bytes->length - self->sent, &moved,
                   &ignored);
        self->sent += moved;
    }
    if (!self->is_ready || self->sent < self->out.length) return;
    buffer_reset(&self->out, KEEP_BYTES);
    self->sent = 0;
}

static bool parse(redis_link *self, redisReply **out, error *err) {
    if (redisReaderGetReply(self->reader, (void **)out) != REDIS_OK)
        return error_set(err, "%s", self->reader->errstr);
    if (*out != nullptr) self->reply_bytes = 0;
    return true;
}

static bool exchange(redis_link *self, redisReply **out, error *err) {
    if (!parse(self, out, err)) return false;
    if (*out == nullptr) redis_link_push(self);
    while (*out == nullptr) {
        char room[READ_BYTES];
        size_t moved;
        if (!wire_read(&self->wire, room, sizeof room, &moved, err)) return false;
        if (moved == 0) break;
        self->reply_bytes += moved;
        self->is_flooded = self->reply_bytes > self->max_reply_bytes;
        if (self->is_flooded)
            return error_set(err, "a reply has more than %zu MiB", self->max_reply_bytes >> 20);
        redisReaderFeed(self->reader, room, moved);
        if (!parse(self, out, err)) return false;
    }
    return true;
}

// Commands that followed a refused greeting would run as another user, or in another database.
static bool greet(redis_link *self, error *err) {
    if (!self->wire.is_open && !wire_advance(&self->wire, err)) return false;
    if (!self->wire.is_open) return true;
    for (; self->greeted < self->wire.address->greeting_count; self->greeted++) {
        redisReply *reply = nullptr;
        if (!exchange(self, &reply, err)) return false;
        if (reply == nullptr) return true;
        bool is_accepted = reply->type != REDIS_REPLY_ERROR || redis_explain(reply, err);
        self->is_refused = !is_accepted && !redis_is_unavailable(reply);
        freeReplyObject(reply);
        if (!is_accepted) return false;
    }
    self->is_ready = true;
    self->sent = 0;
    return true;
}

bool redis_link_step(redis_link *self, redisReply **out, error *err) {
    *out = nullptr;
    self->wire.awaited = 0;
    return ((self->is_ready || greet(self, err)) &&
            (!self->is_ready || exchange(self, out, err))) ||
           fail(self, err);
}

void redis_link_close(redis_link *self) {
    wire_close(&self->wire);
    buffer_free(&self->out);
    if (self->reader != nullptr) redisReaderFree(self->reader);
    self->reader = nullptr;
    self->is_ready = false;
    self->reply_bytes = self->sent = self->greeted = 0;
}

bool redis_error_is(const redisReply *reply, const char *start) {
    return reply->type == REDIS_REPLY_ERROR && strncmp(reply->str, start, strlen(start)) == 0;
}

bool redis_is_unavailable(const redisReply *reply) {
    static const char *const STARTS[] = {
        "LOADING ",    "BUSY ",        "OOM ",        "READONLY ", "MISCONF ",
        "MASTERDOWN ", "CLUSTERDOWN ", "NOREPLICAS ", "TRYAGAIN ", "ERR max number of clients",
    };
    for (size_t i = 0; i < COUNT_OF(STARTS); i++) {
        if (redis_error_is(reply, STARTS[i])) return true;
    }
    return false;
}

bool redis_explain(const redisReply *reply, error *err) {
    if (reply->type != REDIS_REPLY_ERROR) return error_set(err, "Redis gave an unexpected reply");
    const char *hint = "";
    if (redis_error_is(reply, "MOVED ") || redis_error_is(reply, "ASK "))
        hint = " (Redis Cluster is not supported)";
    if (redis_error_is(reply, "NOAUTH "))
        hint = " (the URL takes a password: redis://:PASSWORD@HOST)";
    return error_set(err, "Redis says: %s%s", reply->str, hint);
}
