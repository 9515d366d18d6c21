#include "connectors/redis/source_stream.h"

#include <inttypes.h>

enum { BLOCK_MS = 3000, PATIENCE_MS = 15000, COUNTING_STEP = 1000 };

bool redis_stream_init(redis_stream *self, const options *given, error *err) {
    const option *name = option_next(given, "stream", nullptr);
    buffer_append(&self->key, name->text, name->length);
    self->session.patience_ms = PATIENCE_MS;
    return redis_session_init(&self->session, given, err);
}

void redis_stream_free(redis_stream *self) {
    redis_session_free(&self->session);
    buffer_free(&self->key);
}

static bool refuse(redis_stream *self, const redisReply *reply, error *err) {
    // A transaction's reply names the cause after its own words, and UNBLOCKED ends an XREAD.
    self->is_fatal = !redis_is_unavailable(reply) && !redis_error_is(reply, "EXECABORT ") &&
                     !redis_error_is(reply, "UNBLOCKED ");
    return redis_explain(reply, err);
}

// Reads this many replies, none of which may be an error, and gives the last.
static redisReply *receive(redis_stream *self, unsigned count, error *err) {
    redisReply *reply = nullptr;
    for (; count > 0; count--) {
        freeReplyObject(reply);
        reply = redis_session_receive(&self->session, err);
        if (reply == nullptr) return nullptr;
        if (reply->type != REDIS_REPLY_ERROR) continue;
        refuse(self, reply, err);
        freeReplyObject(reply);
        return nullptr;
    }
    return reply;
}

static bool is_list(const redisReply *reply, size_t length) {
    return reply->type == REDIS_REPLY_ARRAY && reply->elements == length;
}

static bool is_id(const redisReply *reply, stream_id *out) {
    return reply->type == REDIS_REPLY_STRING && stream_id_parse(reply->str, reply->len, out);
}

static bool is_entry(const redisReply *reply, stream_id *id) {
    return is_list(reply, 2) && is_id(reply->element[0], id) &&
           reply->element[1]->type == REDIS_REPLY_ARRAY;
}

static bool read_description(redis_stream *self, const redisReply *reply, error *err) {
    self->exists = !redis_error_is(reply, "ERR no such key");
    self->first = self->last = (stream_id){};
    self->length = self->added = 0;
    if (!self->exists) return true;
    if (reply->type != REDIS_REPLY_ARRAY) return refuse(self, reply, err);
    bool counts_entries = false;
    for (size_t i = 0; i + 1 < reply->elements; i += 2) {
        const char *name = reply->element[i]->str != nullptr ? reply->element[i]->str : "";
        const redisReply *value = reply->element[i + 1];
        if (strcmp(name, "length") == 0) self->length = (uint64_t)value->integer;
        if (strcmp(name, "last-generated-id") == 0) is_id(value, &self->last);
        if (strcmp(name, "first-entry") == 0) is_entry(value, &self->first);
        if (strcmp(name, "entries-added") != 0) continue;
        self->added = (uint64_t)value->integer;
        counts_entries = true;
    }
    self->is_fatal = !counts_entries;
    return counts_entries ||
           error_set(err, "reading a stream needs Redis 7.0 or later, which counts its entries");
}

static void add_id(buffer *out, const char *lead, stream_id id) {
    char text[1 + sizeof(stream_id_text)];
    char *digits = stpcpy(text, lead);
    resp_add(out, text, (size_t)(digits - text) + stream_id_write(id, digits));
}

// The entries, and the stream's figures at that very moment. With `most` 0 it only gets those.
static redisReply *take_snapshot(redis_stream *self, stream_id after, stream_id end, size_t most,
                                 error *err) {
    buffer *out = &self->session.link.out;
    bool is_empty = most == 0 || !stream_id_precedes(after, end);
    resp_begin(out, "MULTI", 0);
    resp_begin(out, "XINFO", 2);
    resp_add_text(out, "STREAM");
    resp_add(out, self->key.data, self->key.length);
    resp_begin(out, "XRANGE", 5);
    resp_add(out, self->key.data, self->key.length);
    add_id(out, is_empty ? "" : "(", is_empty ? (stream_id){} : after);
    add_id(out, "", is_empty ? (stream_id){} : end);
    resp_add_text(out, "COUNT");
    resp_add_number(out, is_empty ? 1 : most);
    resp_begin(out, "EXEC", 0);
    redisReply *both = receive(self, 4, err);
    if (both == nullptr) return nullptr;
    bool is_sound = (is_list(both, 2) || refuse(self, both, err)) &&
                    read_description(self, both->element[0], err);
    redisReply *entries = is_sound ? both->element[1] : nullptr;
    is_sound = is_sound && (entries->type == REDIS_REPLY_ARRAY || refuse(self, entries, err));
    for (size_t i = 0; is_sound && i < entries->elements; i++) {
        is_sound = is_entry(entries->element[i], &(stream_id){}) || refuse(self, entries, err);
    }
    if (is_sound) both->element[1] = nullptr;
    freeReplyObject(both);
    return is_sound ? entries : nullptr;
}

bool redis_stream_describe(redis_stream *self, error *err) {
    redisReply *none = take_snapshot(self, (stream_id){}, (stream_id){}, 0, err);
    bool is_described = none != nullptr;
    freeReplyObject(none);
    return is_described;
}

bool redis_stream_locate(redis_stream *self, stream_id after, stream_position *out, error *err) {
    if (!redis_stream_describe(self, err)) return false;
    stream_id last = self->last;
    *out = (stream_position){last, self->added};
    if (!stream_id_precedes(after, last) || self->length == 0) return true;
    out->id = after;
    if (stream_id_precedes(after, self->first)) {
        out->is_floating = true;
        return true;
    }
    for (size_t most = 1, count = 1; count > 0; most = most < COUNTING_STEP ? 2 * most : most) {
        redisReply *entries = take_snapshot(self, after, last, most, err);
        if (entries == nullptr) return false;
        count = entries->elements;
        if (count > 0) after = stream_entry_id(entries->element[count - 1]);
        out->passed -= count;
        freeReplyObject(entries);
    }
    return true;
}

// Trimming takes the oldest entries first, so it has taken none that is unread while an entry up to
// the position is left.
static bool check_position(redis_stream *self, stream_position from, error *err) {
    bool is_anchored = self->length > 0 && !stream_id_precedes(from.id, self->first);
    uint64_t removed = self->added - self->length;
    bool is_other = stream_id_precedes(self->last, from.id) || self->added < from.passed ||
                    (!is_anchored && removed < from.passed);
    if (!is_other && (is_anchored || removed == from.passed)) return true;
    stream_id_text id;
    stream_id_write(from.id, id);
    self->is_fatal = true;
    if (is_other) {
        return error_set(err,
                         "the stream was deleted, replaced or set back since the position %s, and "
                         "unread entries may be lost; to accept that, use `neap reset` with --to "
                         "earliest",
                         id);
    }
    return error_set(err,
                     "the stream was trimmed past the position %s, and has lost %" PRIu64
                     " unread %s. Reading on would leave a gap; to accept that, use `neap reset` "
                     "with --to earliest",
                     id, removed - from.passed, removed - from.passed == 1 ? "entry" : "entries");
}

redisReply *redis_stream_fetch(redis_stream *self, stream_position *from, stream_id end,
                               size_t most, error *err) {
    redisReply *entries = take_snapshot(self, from->id, end, most, err);
    if (entries == nullptr) return nullptr;
    if (from->is_floating) *from = (stream_position){{}, self->added - self->length};
    if (check_position(self, *from, err)) return entries;
    freeReplyObject(entries);
    return nullptr;
}

bool redis_stream_await(redis_stream *self, stream_id after, error *err) {
    buffer *out = &self->session.link.out;
    resp_begin(out, "XREAD", 7);
    resp_add_text(out, "COUNT");
    resp_add_number(out, 1);
    resp_add_text(out, "BLOCK");
    resp_add_number(out, BLOCK_MS);
    resp_add_text(out, "STREAMS");
    resp_add(out, self->key.data, self->key.length);
    add_id(out, "", after);
    redisReply *reply = receive(self, 1, err);
    bool has_waited = reply != nullptr;
    freeReplyObject(reply);
    return has_waited;
}
