// The commands that a sink's events become.
#pragma once

#include "codec/json_document.h"
#include "connectors/publisher.h"

typedef enum redis_verb { VERB_SET, VERB_HSET, VERB_RPUSH, VERB_XADD, VERB_PUBLISH } redis_verb;

// It points into the options.
typedef struct command_writer {
    redis_verb verb;
    uint64_t ttl_ms;     // 0 if keys do not expire
    uint64_t max_length; // of a stream; 0 if it is not trimmed
    const option *field; // that holds the whole value, or NULL
    bool has_fixed_key;
    json_scanner *scanner;
    json_document document;
    buffer text;
} command_writer;

// Whatever the result, free `self`.
bool command_writer_init(command_writer *self, const options *given, format kind, error *err);
void command_writer_free(command_writer *self);
// Appends the event's commands, and returns how many. It may refuse the event instead.
unsigned command_writer_add(command_writer *self, outgoing *event, buffer *out);
// Appends the command that makes the event's key expire, if it needs one beyond those.
bool command_writer_add_expiry(const command_writer *self, const outgoing *event, buffer *out);
// One command for events that are no tombstones, in place of `set` with no `ttl`.
void command_write_mset(const outgoing *events, size_t count, buffer *out);
