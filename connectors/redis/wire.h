// A TCP connection, with or without TLS, on which nothing waits. One thread uses it at a time.
#pragma once

#include <netdb.h>
#include <openssl/ssl.h>

#include "connectors/redis/address.h"

typedef struct redis_wire {
    const redis_address *address;
    int fd;        // -1 if it is closed. It may change until `has_peer`
    short awaited; // the poll events that the last calls have asked for; the caller clears them
    bool is_open;  // for reading and writing
    bool has_peer; // TCP's own handshake is done
    struct addrinfo *candidates;
    struct addrinfo *next_candidate;
    SSL *tls;
} redis_wire;

// For looking the host up.
extern const struct addrinfo WIRE_HINTS;

// Takes the candidates over. After a failure of this or any other call, only closing is left.
bool wire_begin(redis_wire *self, struct addrinfo *candidates, error *err);
// Goes on with connecting, until `is_open`.
bool wire_advance(redis_wire *self, error *err);
// Each sets `*moved` to 0 if it would have to wait. The end of the input is a failure.
bool wire_read(redis_wire *self, char *room, size_t size, size_t *moved, error *err);
bool wire_write(redis_wire *self, const char *bytes, size_t length, size_t *moved, error *err);
void wire_close(redis_wire *self);
