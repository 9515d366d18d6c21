// Sends a shipment in runs of pipelined commands. A run that fails is sent again as a whole.
//
// Redis may refuse one command for want of memory and take the next. For `set` and `hset` the
// repeat puts that right. What is appended cannot be taken back, so those runs are transactions.
#include "connectors/redis/sink.h"

#include <stdlib.h>

#include "base/memory.h"
#include "connectors/redis/session.h"
#include "connectors/redis/sink_commands.h"

enum {
    RUN_COMMANDS = 16 * 1024,
    RUN_BYTES = 4 * 1024 * 1024,
    // Redis serves nobody else while it runs one, and counts it against maxmemory until then.
    TRANSACTION_COMMANDS = 2048,
    TRANSACTION_BYTES = 256 * 1024,
    // So that Redis works on one part of a run while the next is written.
    PUSH_BYTES = 32 * 1024,
};

typedef struct redis_sink {
    redis_session session;
    command_writer writer;
    bool uses_transactions;
    bool may_group;     // events into an MSET
    uint64_t delivered; // events before this number are not sent again
    outgoing **causes;  // of each command in the run
    size_t command_count;
    size_t capacity;
} redis_sink;

static void report_silence(void *host, const char *text) {
    ((publisher_host *)host)->report_trouble(host, text);
}

static void sink_close(void *sink) {
    redis_sink *self = sink;
    redis_session_free(&self->session);
    command_writer_free(&self->writer);
    free((void *)self->causes);
    free(self);
}

static void *sink_open(publisher_host *host, error *err) {
    redis_sink *self = memory_zeroed(1, sizeof *self);
    const connector_host *connector = host->connector;
    self->session.owner = host;
    self->session.report_silence = report_silence;
    if (redis_session_init(&self->session, connector->options, err) &&
        command_writer_init(&self->writer, connector->options, connector->format, err)) {
        self->uses_transactions = self->writer.verb != VERB_SET && self->writer.verb != VERB_HSET;
        return self;
    }
    sink_close(self);
    return nullptr;
}

static bool expect_success(redis_sink *self, error *err) {
    redisReply *reply = redis_session_receive(&self->session, err);
    if (reply == nullptr) return false;
    bool has_succeeded = reply->type != REDIS_REPLY_ERROR || redis_explain(reply, err);
    freeReplyObject(reply);
    return has_succeeded;
}

// After a MULTI that the user may not send, the commands would run all the same, at every retry.
static bool open_session(redis_sink *self, error *err) {
    if (!redis_session_connect(&self->session, err)) return false;
    self->may_group = self->writer.verb == VERB_SET && self->writer.ttl_ms == 0;
    if (!self->uses_transactions) return true;
    resp_begin(&self->session.link.out, "MULTI", 0);
    if (!expect_success(self, err)) return false;
    resp_begin(&self->session.link.out, "EXEC", 0);
    return expect_success(self, err);
}

static bool sink_connect(void *sink, uint64_t *end, error *err) {
    *end = 0;
    return open_session(sink, err);
}

static void note_commands(redis_sink *self, outgoing *cause, unsigned count) {
    self->causes = (outgoing **)memory_grow((void *)self->causes, &self->capacity,
                                            self->command_count + count, sizeof(outgoing *));
    for (; count > 0; count--) self->causes[self->command_count++] = cause;
}

// Returns the event after the last one that it has taken.
static outgoing *write_run(redis_sink *self, outgoing *event, const outgoing *end) {
    redis_link *link = &self->session.link;
    size_t most_commands = self->uses_transactions ? TRANSACTION_COMMANDS : RUN_COMMANDS;
    size_t most_bytes = self->uses_transactions ? TRANSACTION_BYTES : RUN_BYTES;
    self->command_count = 0;
    if (self->uses_transactions) resp_begin(&link->out, "MULTI", 0);
    for (size_t bytes = 0, pushed = 0;
         event < end && self->command_count < most_commands && bytes < most_bytes; event++) {
        if (event->refusal != nullptr) continue;
        size_t start = link->out.length;
        note_commands(self, event, command_writer_add(&self->writer, event, &link->out));
        bytes += link->out.length - start;
        if (bytes - pushed < PUSH_BYTES) continue;
        redis_link_push(link);
        pushed = bytes;
    }
    if (self->uses_transactions) resp_begin(&link->out, "EXEC", 0);
    return event;
}

// Any error that is not known to be the event's own is waited out, which loses nothing.
static bool blames_event(const redis_sink *self, const redisReply *reply) {
    if (redis_error_is(reply, "ERR Protocol error: invalid bulk length")) return true;
    if (self->writer.has_fixed_key && redis_error_is(reply, "NOPERM ")) return false;
    return redis_error_is(reply, "WRONGTYPE ") ||
           redis_error_is(reply, "ERR The stream has exhausted") ||
           (redis_error_is(reply, "NOPERM ") && strstr(reply->str, "to access") != nullptr);
}

typedef struct verdict {
    bool has_refused;
    bool has_failed; // as `err` says; what the later replies say may be due to that
} verdict;

static void judge(redis_sink *self, const redisReply *reply, size_t command, verdict *so_far,
                  error *err) {
    if (reply->type != REDIS_REPLY_ERROR || so_far->has_failed) return;
    redis_explain(reply, err);
    so_far->has_failed = !blames_event(self, reply);
    so_far->has_refused |= !so_far->has_failed;
    if (!so_far->has_failed) outgoing_refuse(self->causes[command], "%s", err->message);
}

// It reads them all, so that no command is still under way when a later try begins.
static verdict read_replies(redis_sink *self, error *err) {
    verdict found = {};
    error later;
    for (size_t i = 0; i < self->command_count; i++) {
        redisReply *reply = redis_session_receive(&self->session, found.has_failed ? &later : err);
        if (reply == nullptr) return (verdict){.has_failed = true};
        judge(self, reply, i, &found, err);
        freeReplyObject(reply);
    }
    return found;
}

static send_result read_transaction(redis_sink *self, error *err) {
    if (!expect_success(self, err)) return SEND_FAILED;
    verdict found = read_replies(self, err);
    redisReply *results = found.has_failed ? nullptr : redis_session_receive(&self->session, err);
    if (results == nullptr) return SEND_FAILED;
    bool has_run = results->type == REDIS_REPLY_ARRAY && results->elements == self->command_count;
    bool may_repeat = !has_run && found.has_refused;
    if (!has_run && !may_repeat) found.has_failed = !redis_explain(results, err);
    for (size_t i = 0; has_run && i < results->elements; i++) {
        judge(self, results->element[i], i, &found, err);
    }
    freeReplyObject(results);
    return found.has_failed ? SEND_FAILED : may_repeat ? SEND_AGAIN : SEND_DONE;
}

static bool has_same_key(const outgoing *a, const outgoing *b) {
    return a->facts.key_length == b->facts.key_length &&
           memcmp(a->facts.key, b->facts.key, a->facts.key_length) == 0;
}

// This waits for the run's replies, because a key of the wrong type is not the sink's to expire.
static bool expire_keys(redis_sink *self, outgoing *first, const outgoing *end, error *err) {
    self->command_count = 0;
    const outgoing *last = nullptr;
    for (outgoing *event = first; self->writer.ttl_ms > 0 && event < end; event++) {
        if (event->refusal != nullptr || (last != nullptr && has_same_key(last, event)) ||
            !command_writer_add_expiry(&self->writer, event, &self->session.link.out)) {
            continue;
        }
        note_commands(self, event, 1);
        last = event;
    }
    return !read_replies(self, err).has_failed;
}

static bool is_plain_set(const outgoing *event) {
    return event->refusal == nullptr && !event->facts.is_tombstone && event->length < PUSH_BYTES;
}

// One MSET costs Redis far less than a SET for each key. It does not say which key is to blame for
// an error, and a user may lack the right to it, so after one the connection does without.
static bool set_many(redis_sink *self, outgoing **next, const outgoing *end, error *err) {
    enum { GROUP_EVENTS = 128 };
    redis_link *link = &self->session.link;
    outgoing *event = *next;
    size_t groups = 0;
    for (size_t bytes = 0; event < end && is_plain_set(event) && bytes < RUN_BYTES; groups++) {
        const outgoing *first = event;
        while (event < end && event < first + GROUP_EVENTS && is_plain_set(event)) event++;
        size_t start = link->out.length;
        command_write_mset(first, (size_t)(event - first), &link->out);
        bytes += link->out.length - start;
        redis_link_push(link);
    }
    for (; groups > 0; groups--) {
        redisReply *reply = redis_session_receive(&self->session, err);
        if (reply == nullptr) return false;
        self->may_group &= reply->type != REDIS_REPLY_ERROR;
        freeReplyObject(reply);
    }
    if (self->may_group) {
        *next = event;
        self->delivered = event[-1].number + 1;
    }
    return true;
}

// A server may close idle connections, which is no trouble.
static bool refresh(redis_sink *self, error *err) {
    redisReply *unasked;
    if (redis_link_step(&self->session.link, &unasked, err) && unasked == nullptr) return true;
    freeReplyObject(unasked);
    return open_session(self, err);
}

static send_result sink_send(void *sink, const shipment *load, error *err) {
    redis_sink *self = sink;
    outgoing *next = load->events;
    const outgoing *end = next + load->count;
    while (next < end && next->number < self->delivered) next++;
    if (!refresh(self, err)) return SEND_FAILED;
    while (next < end) {
        if (self->may_group && is_plain_set(next)) {
            if (!set_many(self, &next, end, err)) return SEND_FAILED;
            continue;
        }
        outgoing *after = write_run(self, next, end);
        send_result result = self->uses_transactions              ? read_transaction(self, err)
                             : read_replies(self, err).has_failed ? SEND_FAILED
                                                                  : SEND_DONE;
        if (result != SEND_DONE) return result;
        if (!expire_keys(self, next, after, err)) return SEND_FAILED;
        self->delivered = after[-1].number + 1;
        next = after;
    }
    return SEND_DONE;
}

static void sink_disconnect(void *sink) {
    redis_link_close(&((redis_sink *)sink)->session.link);
}

static void sink_interrupt(void *sink) {
    redis_session_interrupt(&((redis_sink *)sink)->session);
}

bool redis_check_sink(const options *given, format kind, error *err) {
    command_writer trial;
    bool is_sound = command_writer_init(&trial, given, kind, err);
    command_writer_free(&trial);
    return is_sound;
}

static const publisher_class PUBLISHER = {
    .open = sink_open,
    .connect = sink_connect,
    .send = sink_send,
    .disconnect = sink_disconnect,
    .interrupt = sink_interrupt,
    .close = sink_close,
    .max_events = 32 * 1024,
    .max_bytes = (size_t)4 * 1024 * 1024,
};

const sink_class REDIS_SINK = {
    .publisher = &PUBLISHER,
    .guarantee = "at least once",
    .wants_envelopes = true,
    .needs_keys = true,
    .default_format = FORMAT_BYTES,
};
