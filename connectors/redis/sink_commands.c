#include "connectors/redis/sink_commands.h"

#include "base/memory.h"
#include "codec/json_value.h"
#include "connectors/redis/resp.h"

// Redis hangs up on a longer argument, unless its proto-max-bulk-len is raised.
enum { MAX_ARGUMENT_BYTES = 512 * 1024 * 1024 };

static const char *const VERBS[] = {"set", "hset", "rpush", "xadd", "publish"};

static bool read_verb(command_writer *self, const options *given, error *err) {
    bool has_stream = option_next(given, "stream", nullptr) != nullptr;
    const char *name = option_text(given, "command", has_stream ? "xadd" : "set");
    size_t index = 0;
    while (index < COUNT_OF(VERBS) && strcasecmp(name, VERBS[index]) != 0) index++;
    if (index == COUNT_OF(VERBS)) {
        return error_set(
            err, "`command` cannot be \"%s\"; choose from set, hset, rpush, xadd, publish", name);
    }
    self->verb = (redis_verb)index;
    self->has_fixed_key = has_stream || option_text(given, "key", nullptr) != nullptr;
    return !has_stream ||
           (self->verb == VERB_XADD && option_next(given, "key", nullptr) == nullptr) ||
           error_set(err,
                     "`stream` stands for command = \"xadd\" and a `key`; give one or the other");
}

static bool read_positive(const options *given, const char *name, uint64_t *out, error *err) {
    double number = option_number(given, name, -1);
    *out = number > 0 ? (uint64_t)number : 0;
    return (number != 0 && number <= 0x1p53) ||
           error_set(err, "`%s` must be more than 0, and at most 2^53", name);
}

bool command_writer_init(command_writer *self, const options *given, format kind, error *err) {
    *self = (command_writer){.field = option_next(given, "field", nullptr)};
    if (!read_verb(self, given, err) || !read_positive(given, "ttl", &self->ttl_ms, err) ||
        !read_positive(given, "max_length", &self->max_length, err)) {
        return false;
    }
    if (self->ttl_ms > 0 && self->verb == VERB_PUBLISH)
        return error_set(err, "`ttl` is for keys, and publish writes to none");
    if (self->max_length > 0 && self->verb != VERB_XADD)
        return error_set(err, "`max_length` needs command = \"xadd\"");
    if (self->field != nullptr && self->verb != VERB_XADD)
        return error_set(err, "`field` needs command = \"xadd\"");
    if (self->verb == VERB_HSET && format_has_columns(kind))
        return error_set(err,
                         "hset makes fields of an object's members, so it takes no CSV or TSV");
    self->scanner = json_scanner_new();
    return true;
}

void command_writer_free(command_writer *self) {
    if (self->scanner != nullptr) json_scanner_free(self->scanner);
    json_document_free(&self->document);
    buffer_free(&self->text);
}

static void begin(buffer *out, const char *command, const outgoing *event, size_t further_count) {
    resp_begin(out, command, 1 + further_count);
    resp_add(out, event->facts.key, event->facts.key_length);
}

// Absent unless the value is a JSON object.
static json_value read_object(command_writer *self, const outgoing *event) {
    json_value object = {&self->document};
    if (event->length == 0 || event->payload[0] != '{') return object;
    error ignored;
    json_document_clear(&self->document);
    object.node =
        json_parse_copy(&self->document, self->scanner, event->payload, event->length, &ignored);
    return object;
}

static size_t count_members(json_value object, bool nulls) {
    size_t count = 0;
    for (json_value one = json_value_first(object); one.node != 0; one = json_value_next(one)) {
        count += json_value_is(one, JSON_NULL) == nulls;
    }
    return count;
}

// The names of the members that are null, or the names and values of the others.
static void add_members(command_writer *self, json_value object, bool nulls, buffer *out) {
    for (json_value one = json_value_first(object); one.node != 0; one = json_value_next(one)) {
        if (json_value_is(one, JSON_NULL) != nulls) continue;
        size_t length;
        const char *name = json_member_key(object.document, one.node, &length);
        resp_add(out, name, length);
        if (nulls) continue;
        self->text.length = 0;
        if (json_value_is(one, JSON_STRING)) {
            json_value_text(one, &self->text);
        } else {
            json_value_copy(one, &self->text);
        }
        resp_add(out, self->text.data, self->text.length);
    }
}

static unsigned add_hset(command_writer *self, outgoing *event, buffer *out) {
    json_value object = read_object(self, event);
    if (object.node == 0) {
        outgoing_refuse(event, "hset needs an object, whose members become the fields");
        return 0;
    }
    size_t filled = count_members(object, false);
    size_t emptied = count_members(object, true);
    if (filled > 0) {
        begin(out, "HSET", event, 2 * filled);
        add_members(self, object, false, out);
    }
    if (emptied > 0) {
        begin(out, "HDEL", event, emptied);
        add_members(self, object, true, out);
    }
    return (filled > 0) + (emptied > 0);
}

static void add_xadd(command_writer *self, const outgoing *event, buffer *out) {
    json_value object = self->field == nullptr ? read_object(self, event) : (json_value){};
    size_t filled = object.node != 0 ? count_members(object, false) : 0;
    begin(out, "XADD", event, (self->max_length > 0 ? 4 : 1) + 2 * (filled > 0 ? filled : 1));
    if (self->max_length > 0) {
        resp_add_text(out, "MAXLEN");
        resp_add_text(out, "~");
        resp_add_number(out, self->max_length);
    }
    resp_add_text(out, "*");
    if (filled > 0) {
        add_members(self, object, false, out);
        return;
    }
    const option *field =
        self->field != nullptr ? self->field : &(option){.text = "value", .length = 5};
    resp_add(out, field->text, field->length);
    resp_add(out, event->payload, event->length);
}

static unsigned add_deletion(const command_writer *self, outgoing *event, buffer *out) {
    if (self->has_fixed_key && (self->verb == VERB_RPUSH || self->verb == VERB_XADD)) {
        outgoing_refuse(event,
                        "a tombstone would delete all that the sink has appended to its one key; "
                        "filter it out, or map it to a value");
        return 0;
    }
    begin(out, "DEL", event, 0);
    return 1;
}

unsigned command_writer_add(command_writer *self, outgoing *event, buffer *out) {
    if (event->length > MAX_ARGUMENT_BYTES) {
        outgoing_refuse(event, "its %zu bytes are more than the 512 MiB that Redis takes",
                        event->length);
        return 0;
    }
    if (event->facts.is_tombstone && self->verb != VERB_PUBLISH)
        return add_deletion(self, event, out);
    if (self->verb == VERB_HSET) return add_hset(self, event, out);
    if (self->verb == VERB_XADD) {
        add_xadd(self, event, out);
        return 1;
    }
    bool expires = self->verb == VERB_SET && self->ttl_ms > 0;
    begin(out, VERBS[self->verb], event, expires ? 3 : 1);
    resp_add(out, event->payload, event->length);
    if (expires) {
        resp_add_text(out, "PX");
        resp_add_number(out, self->ttl_ms);
    }
    return 1;
}

bool command_writer_add_expiry(const command_writer *self, const outgoing *event, buffer *out) {
    if (self->ttl_ms == 0 || self->verb == VERB_SET || event->facts.is_tombstone) return false;
    begin(out, "PEXPIRE", event, 1);
    resp_add_number(out, self->ttl_ms);
    return true;
}

void command_write_mset(const outgoing *events, size_t count, buffer *out) {
    resp_begin(out, "MSET", 2 * count);
    for (const outgoing *event = events; event < events + count; event++) {
        resp_add(out, event->facts.key, event->facts.key_length);
        resp_add(out, event->payload, event->length);
    }
}
