#include "connectors/waker.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/memory.h"

// The loop watches one epoll descriptor, in which the others are entered.
struct waker {
    uv_poll_t handle;
    connector_host *host;
    int events;
    int timer;
};

static void on_ready(uv_poll_t *handle, int status, int kinds) {
    (void)status, (void)kinds;
    waker *self = (waker *)handle;
    struct epoll_event ready[16];
    epoll_wait(self->events, ready, COUNT_OF(ready), 0);
    self->host->wake(self->host);
}

static void free_waker(uv_handle_t *handle) {
    waker *self = (waker *)handle;
    if (self->events >= 0) close(self->events);
    if (self->timer >= 0) close(self->timer);
    free(self);
}

waker *waker_new(connector_host *host, error *err) {
    waker *self = memory_zeroed(1, sizeof *self);
    self->host = host;
    self->events = epoll_create1(EPOLL_CLOEXEC);
    self->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    struct epoll_event each_expiry = {.events = EPOLLIN | EPOLLET};
    if (self->events < 0 || self->timer < 0 ||
        epoll_ctl(self->events, EPOLL_CTL_ADD, self->timer, &each_expiry) != 0 ||
        uv_poll_init(host->loop, &self->handle, self->events) != 0) {
        error_system(err, "cannot wait for input");
        free_waker((uv_handle_t *)self);
        return nullptr;
    }
    uv_poll_start(&self->handle, UV_READABLE, on_ready);
    return self;
}

void waker_close(waker *self) {
    if (self != nullptr) uv_close((uv_handle_t *)&self->handle, free_waker);
}

bool waker_on_input(waker *self, int fd, error *err) {
    struct epoll_event once = {.events = EPOLLIN | EPOLLONESHOT};
    if (epoll_ctl(self->events, EPOLL_CTL_MOD, fd, &once) == 0) return true;
    if (errno == ENOENT && epoll_ctl(self->events, EPOLL_CTL_ADD, fd, &once) == 0) return true;
    return error_system(err, "cannot wait for input");
}

void waker_after(waker *self, int64_t delay_ms) {
    if (delay_ms < 0) delay_ms = 0;
    // A time of zero would stop the timer.
    struct itimerspec once = {.it_value = {delay_ms / 1000, delay_ms % 1000 * 1000000 + 1}};
    timerfd_settime(self->timer, 0, &once, nullptr);
}
