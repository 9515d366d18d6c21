// Where a Redis server is, and how to log in to it.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "connectors/options.h"

typedef struct redis_address {
    char *host;
    char port[12];
    char *shown; // host and port, for messages
    bool uses_tls;
    char *ca_file;           // NULL for the system's certificates
    buffer greeting;         // the commands that must succeed before any other is sent
    unsigned greeting_count; // of those
} redis_address;

// From `url` and `ca_file`. Registers the password as a secret. Whatever the result, free `self`.
bool redis_address_read(redis_address *self, const options *given, error *err);
void redis_address_free(redis_address *self);
