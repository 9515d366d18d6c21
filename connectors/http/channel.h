// The messages between the front and one source, over a stream socket. One thread receives at a
// time, and one sends.
#pragma once

#include <stdint.h>

#include "base/varint.h"

#define FRONT_SOCKET "http.sock"

typedef enum message_kind {
    // From the source.
    MESSAGE_CLAIM,     // first: its route_terms, then the name of its pipeline
    MESSAGE_ANSWER,    // the status, then the number of events if that is 200, or else the reason
    MESSAGE_WIND_DOWN, // asks for MESSAGE_END
    MESSAGE_LEAVE,     // last: it took none of the requests that it has not answered
    MESSAGE_SETTLE, // alone: a pipeline's name, a NUL, and the ids of all the claims that it keeps
    // From the front.
    MESSAGE_REPLY,   // to a claim, with its id, or to MESSAGE_SETTLE; empty, or why it is refused
    MESSAGE_REQUEST, // the time of arrival, the length of the headers, they as notes, and the body
    MESSAGE_END,     // no request follows
} message_kind;

typedef struct channel_message {
    message_kind kind;
    uint64_t id; // of a request or a claim
    value_reader content;
} channel_message;

typedef struct channel {
    int fd;
    buffer in;
    size_t in_at;
    bool has_ended; // the other end has closed, and all that it sent is in `in`
    buffer out;
    size_t out_at;
} channel;

void channel_close(channel *self);

// Never waits. The message is valid until the next call.
bool channel_receive(channel *self, channel_message *out);

// The content is appended to `out` between these two calls.
size_t channel_begin(channel *self, message_kind kind, uint64_t id);
void channel_finish(channel *self, size_t start);
void channel_put(channel *self, message_kind kind, uint64_t id, const char *text);
// Sends as much as the descriptor takes, and returns whether that was all. What a closed socket
// refuses is dropped; the receiving side reports the end.
bool channel_flush(channel *self);
