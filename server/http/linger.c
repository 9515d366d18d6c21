#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "http/internal.h"

enum { LINGER_MS = 5000, MAX_LINGERERS = 64, DISCARD_BYTES = 64 * 1024 };

typedef struct lingerer {
    uv_poll_t input;
    uv_timer_t deadline;
    LIST_ENTRY(lingerer) link;
    http_server *server;
    int fd;
    unsigned open_handles;
} lingerer;

static void on_closed(uv_handle_t *handle) {
    lingerer *self = handle->data;
    if (--self->open_handles == 0) free(self);
}

static void end(lingerer *self) {
    LIST_REMOVE(self, link);
    self->server->lingerer_count--;
    uv_close((uv_handle_t *)&self->input, on_closed);
    uv_close((uv_handle_t *)&self->deadline, on_closed);
    close(self->fd);
}

static void on_input(uv_poll_t *handle, int status, int kinds) {
    (void)kinds;
    lingerer *self = handle->data;
    char discarded[DISCARD_BYTES];
    ssize_t got = recv(self->fd, discarded, sizeof discarded, MSG_DONTWAIT);
    if (status != 0 || got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) end(self);
}

static void on_deadline(uv_timer_t *timer) {
    end(timer->data);
}

void linger_start(http_server *server, int fd) {
    int copy = server->lingerer_count < MAX_LINGERERS ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0) return;
    shutdown(copy, SHUT_WR);
    lingerer *self = memory_zeroed(1, sizeof *self);
    *self = (lingerer){.server = server, .fd = copy, .open_handles = 2};
    uv_poll_init(server->events.loop, &self->input, copy);
    uv_timer_init(server->events.loop, &self->deadline);
    self->input.data = self->deadline.data = self;
    uv_poll_start(&self->input, UV_READABLE, on_input);
    uv_timer_start(&self->deadline, on_deadline, LINGER_MS, 0);
    LIST_INSERT_HEAD(&server->lingerers, self, link);
    server->lingerer_count++;
}

void linger_end_all(http_server *server) {
    while (!LIST_EMPTY(&server->lingerers)) end(LIST_FIRST(&server->lingerers));
}
