#include "connectors/redis/wire.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <unistd.h>

#include "base/memory.h"

// The kernel gives up on a peer that has vanished after this long. A slow one is waited for.
enum { SILENCE_MS = 30000, PROBE_SECONDS = 10 };

const struct addrinfo WIRE_HINTS = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};

static void tune(int fd) {
    static const int SETTINGS[][3] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, PROBE_SECONDS},
        {IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS},
        {IPPROTO_TCP, TCP_USER_TIMEOUT, SILENCE_MS},
    };
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        setsockopt(fd, SETTINGS[i][0], SETTINGS[i][1], &SETTINGS[i][2], sizeof(int));
    }
    // Commands that are unsent at a close or a crash must not arrive after their successors.
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
}

// With errno saying why the last one failed.
static bool try_next_candidate(redis_wire *self, error *err) {
    int cause = errno;
    while (self->next_candidate != nullptr) {
        const struct addrinfo *one = self->next_candidate;
        self->next_candidate = one->ai_next;
        if (self->fd >= 0) close(self->fd);
        self->fd = socket(one->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (self->fd >= 0) {
            tune(self->fd);
            self->awaited = POLLOUT;
            if (connect(self->fd, one->ai_addr, one->ai_addrlen) == 0 || errno == EINPROGRESS)
                return true;
        }
        cause = errno;
    }
    return error_set(err, "%s", strerror(cause));
}

bool wire_begin(redis_wire *self, struct addrinfo *candidates, error *err) {
    self->candidates = self->next_candidate = candidates;
    return try_next_candidate(self, err);
}

static const char *tls_reason(void) {
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    return reason != nullptr ? reason : "it failed";
}

static bool start_tls(redis_wire *self, error *err) {
    const redis_address *address = self->address;
    SSL_CTX *settings = SSL_CTX_new(TLS_client_method());
    if (settings == nullptr) return error_set(err, "TLS: %s", tls_reason());
    bool has_roots = address->ca_file != nullptr
                         ? SSL_CTX_load_verify_file(settings, address->ca_file)
                         : SSL_CTX_set_default_verify_paths(settings);
    self->tls = has_roots ? SSL_new(settings) : nullptr;
    SSL_CTX_free(settings);
    if (!has_roots) return error_set(err, "cannot read certificates from `ca_file`");
    // This takes an IP address as well as a name.
    if (self->tls == nullptr || !SSL_set1_host(self->tls, address->host) ||
        !SSL_set_fd(self->tls, self->fd)) {
        return error_set(err, "TLS: %s", tls_reason());
    }
    if (X509_VERIFY_PARAM_get0_host(SSL_get0_param(self->tls), 0) != nullptr)
        SSL_set_tlsext_host_name(self->tls, address->host);
    SSL_set_verify(self->tls, SSL_VERIFY_PEER, nullptr);
    SSL_set_options(self->tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_set_mode(self->tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    return true;
}

// After a TLS call that has not succeeded. Returns whether it only has to wait.
static bool await_tls(redis_wire *self, int result, error *err) {
    int cause = errno;
    int kind = SSL_get_error(self->tls, result);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        self->awaited |= kind == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
        return true;
    }
    long verdict = SSL_get_verify_result(self->tls);
    if (verdict != X509_V_OK) {
        return error_set(err, "its certificate is refused: %s; see `ca_file`",
                         X509_verify_cert_error_string(verdict));
    }
    if (kind == SSL_ERROR_SSL) return error_set(err, "TLS: %s", tls_reason());
    return error_set(err, "%s", kind == SSL_ERROR_SYSCALL ? strerror(cause) : "it has hung up");
}

bool wire_advance(redis_wire *self, error *err) {
    ERR_clear_error();
    if (!self->has_peer) {
        if (poll(&(struct pollfd){self->fd, POLLOUT}, 1, 0) <= 0) {
            self->awaited |= POLLOUT;
            return true;
        }
        int cause = 0;
        getsockopt(self->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
        errno = cause;
        if (cause != 0) return try_next_candidate(self, err);
        self->has_peer = true;
        if (self->address->uses_tls && !start_tls(self, err)) return false;
    }
    int result = self->tls != nullptr ? SSL_connect(self->tls) : 1;
    self->is_open = result == 1;
    return self->is_open || await_tls(self, result, err);
}

static bool note_transfer(redis_wire *self, ssize_t count, short event, size_t *moved, error *err) {
    *moved = count > 0 ? (size_t)count : 0;
    if (count > 0) return true;
    if (count == 0) return error_set(err, "it has hung up");
    self->awaited = (short)(self->awaited | event);
    return errno == EAGAIN || errno == EINTR || error_set(err, "%s", strerror(errno));
}

bool wire_read(redis_wire *self, char *room, size_t size, size_t *moved, error *err) {
    if (self->tls == nullptr)
        return note_transfer(self, recv(self->fd, room, size, 0), POLLIN, moved, err);
    *moved = 0;
    ERR_clear_error();
    return SSL_read_ex(self->tls, room, size, moved) || await_tls(self, 0, err);
}

bool wire_write(redis_wire *self, const char *bytes, size_t length, size_t *moved, error *err) {
    if (self->tls == nullptr) {
        return note_transfer(self, send(self->fd, bytes, length, MSG_NOSIGNAL), POLLOUT, moved,
                             err);
    }
    *moved = 0;
    ERR_clear_error();
    return SSL_write_ex(self->tls, bytes, length, moved) || await_tls(self, 0, err);
}

void wire_close(redis_wire *self) {
    SSL_free(self->tls);
    if (self->fd >= 0) close(self->fd);
    if (self->candidates != nullptr) freeaddrinfo(self->candidates);
    *self = (redis_wire){self->address, .fd = -1};
}
