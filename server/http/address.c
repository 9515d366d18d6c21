#include "http/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

// 0 if it is not one.
static unsigned read_port(const char *at, const char *end) {
    unsigned port = 0;
    for (; at < end; at++) {
        if (*at < '0' || *at > '9') return 0;
        port = 10 * port + (unsigned)(*at - '0');
        if (port > UINT16_MAX) return 0;
    }
    return port;
}

static bool read_host(http_address *self, const char *text, size_t length, unsigned port) {
    char host[INET6_ADDRSTRLEN] = {};
    bool is_v6 = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    if (is_v6) text++, length -= 2;
    if (length >= sizeof host || memchr(text, '\0', length) != nullptr) return false;
    memcpy(host, text, length);
    if (is_v6) {
        self->socket.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
    } else {
        self->socket.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    }
    void *number = is_v6 ? (void *)&self->socket.v6.sin6_addr : &self->socket.v4.sin_addr;
    bool is_local = length == 0 || strcasecmp(host, "localhost") == 0;
    int family = self->socket.any.sa_family;
    if (inet_pton(family, is_local ? "127.0.0.1" : host, number) != 1) return false;
    inet_ntop(family, number, host, sizeof host);
    snprintf(self->text, sizeof self->text, is_v6 ? "[%s]:%u" : "%s:%u", host, port);
    return true;
}

bool http_address_parse(http_address *self, const char *text, size_t length, error *err) {
    *self = (http_address){};
    const char *colon = memrchr(text, ':', length);
    unsigned port = colon != nullptr ? read_port(colon + 1, text + length) : 0;
    if (port == 0) {
        return error_set(err, "\"%.*s\" needs a port from 1 to 65535, as in 127.0.0.1:8080",
                         (int)length, text);
    }
    return read_host(self, text, (size_t)(colon - text), port) ||
           error_set(err,
                     "\"%.*s\" is not an address to listen on; use 127.0.0.1 for this machine "
                     "alone, 0.0.0.0 for every network, or an IPv6 address in brackets",
                     (int)(colon - text), text);
}

int http_listen(const http_address *address, error *err) {
    const struct sockaddr *where = &address->socket.any;
    socklen_t size = where->sa_family == AF_INET6 ? sizeof address->socket.v6 : sizeof *where;
    int fd = socket(where->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    // The connections of an earlier run may still be closing.
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, where, size) == 0 && listen(fd, SOMAXCONN) == 0) {
        return fd;
    }
    if (errno == EADDRINUSE) {
        error_set(err, "cannot listen on %s: the port is taken", address->text);
    } else {
        error_system(err, "cannot listen on %s", address->text);
    }
    if (fd >= 0) close(fd);
    return -1;
}
