// TCP addresses as users type them, and sockets that listen on them.
#pragma once

#include <netinet/in.h>
#include <stddef.h>

#include "base/error.h"

typedef struct http_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } socket;
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"]; // one spelling for each address
} http_address;

// Reads HOST:PORT. The host is an IPv4 address, an IPv6 one in brackets, or "localhost"; without
// one, it is 127.0.0.1. No name is looked up.
bool http_address_parse(http_address *self, const char *text, size_t length, error *err);
// A non-blocking socket that listens there, or -1.
int http_listen(const http_address *address, error *err);
