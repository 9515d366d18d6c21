// A link for a thread that may wait, and that another thread can interrupt.
#pragma once

#include <stdatomic.h>

#include "connectors/redis/link.h"

typedef struct redis_session {
    redis_address address;
    redis_link link;
    int bell;
    atomic_bool is_interrupted;
    int64_t patience_ms; // a wait for a reply fails after this long; with 0 it never does
    // Optional. Says why a wait has gone on for some seconds.
    void (*report_silence)(void *owner, const char *text);
    void *owner;
    bool was_silent; // it has done so; the owner clears this
} redis_session;

// Does not connect. Whatever the result, free `self`.
bool redis_session_init(redis_session *self, const options *given, error *err);
void redis_session_free(redis_session *self);
// Drops any earlier connection.
bool redis_session_connect(redis_session *self, error *err);
// Sends the link's commands until a reply has come. The caller frees that.
redisReply *redis_session_receive(redis_session *self, error *err);
// Any thread. This wait and all later ones fail.
void redis_session_interrupt(redis_session *self);
