// A logged-in connection to Redis, on which commands are pipelined and nothing waits. hiredis
// parses the replies. Its own connections are not used, because 0.14 has no TLS, and no way to cut
// short a call that blocks. One thread uses a link at a time.
#pragma once

#include <hiredis/hiredis.h>

#include "connectors/redis/resp.h"
#include "connectors/redis/wire.h"

typedef struct redis_link {
    redis_wire wire;
    buffer out;             // the owner appends commands; they go once `is_ready`
    bool is_ready;          // it has logged in and chosen its database
    bool is_refused;        // that has failed, in a way that waiting will not mend
    bool is_flooded;        // it has failed because a reply has passed `max_reply_bytes`
    size_t max_reply_bytes; // the owner's to set
    size_t reply_bytes;     // read since the last whole reply
    size_t sent;            // of `out`, or of the greeting
    unsigned greeted;       // replies to the greeting
    redisReader *reader;
} redis_link;

// Leaves it closed. The address must outlive it.
void redis_link_init(redis_link *self, const redis_address *address);
// Starts to connect, to what a look-up has found, unless that has failed. After a failure of this
// or another call, it must be closed, and can then begin again.
bool redis_link_begin(redis_link *self, const char *lookup_failure, struct addrinfo *candidates,
                      error *err);
// Sends what the socket takes, and gives the next reply, which the caller frees. With NULL there is
// none yet: call again once `wire.fd` has one of the events in `wire.awaited`.
bool redis_link_step(redis_link *self, redisReply **out, error *err);
// Sends what the socket takes. A failure is left for redis_link_step to find, after the last
// replies.
void redis_link_push(redis_link *self);
void redis_link_close(redis_link *self);

// Whether it is an error that starts with this text.
bool redis_error_is(const redisReply *reply, const char *start);
// Whether it is an error that says nothing of the command, but that the server cannot serve now.
bool redis_is_unavailable(const redisReply *reply);
// Sets `err` from an error reply, or from one that is not what was expected. Returns false.
bool redis_explain(const redisReply *reply, error *err);
