// The front's thread, and the orders that other threads give it.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "connectors/http/front_parts.h"

enum { TEND_INTERVAL_MS = 50 };

typedef struct order {
    enum { ORDER_LINK, ORDER_FORGET, ORDER_STOP } kind;
    int fd;
    const char *pipeline;
} order;

// Waking the loop is all that is needed.
static void on_alarm(uv_timer_t *timer) {
    (void)timer;
}

// Runs before each wait, so that the requests of one turn of the loop go in one write.
static void on_tending(uv_prepare_t *handle) {
    front *self = handle->data;
    bool needs_alarm = false;
    listener *place;
    route *one;
    LIST_FOREACH(place, &self->listeners, entry) {
        LIST_FOREACH(one, &place->routes, entry) needs_alarm |= route_tend(one);
    }
    if (needs_alarm && !uv_is_active((uv_handle_t *)&self->alarm)) {
        uv_timer_start(&self->alarm, on_alarm, TEND_INTERVAL_MS, 0);
    }
}

static void on_knock(uv_poll_t *handle, int status, int kinds) {
    (void)status, (void)kinds;
    front *self = handle->data;
    int fd = accept4(self->door, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) link_open(self, fd);
}

static void stop(front *self) {
    links_catch_up(self, nullptr);
    while (!LIST_EMPTY(&self->links)) link_close(LIST_FIRST(&self->links));
    routes_close(self);
    if (self->door >= 0) uv_close((uv_handle_t *)&self->knocks, nullptr);
    uv_close((uv_handle_t *)&self->tending, nullptr);
    uv_close((uv_handle_t *)&self->alarm, nullptr);
    uv_close((uv_handle_t *)&self->order_given, nullptr);
}

static void on_order(uv_async_t *handle) {
    front *self = handle->data;
    const order *given = atomic_exchange(&self->order, nullptr);
    if (given == nullptr) return;
    if (given->kind == ORDER_LINK) link_open(self, given->fd);
    if (given->kind == ORDER_STOP) stop(self);
    if (given->kind == ORDER_FORGET) {
        links_catch_up(self, nullptr);
        routes_forget(self, given->pipeline, (value_reader){});
    }
    uv_sem_post(&self->order_done);
}

// The front waits for nothing but its loop, so neither does the caller for long.
static void give(front *self, order given) {
    pthread_mutex_lock(&self->order_lock);
    self->order = &given;
    uv_async_send(&self->order_given);
    uv_sem_wait(&self->order_done);
    pthread_mutex_unlock(&self->order_lock);
}

static void *front_main(void *argument) {
    uv_run(&((front *)argument)->loop, UV_RUN_DEFAULT);
    return nullptr;
}

static void start_handles(front *self) {
    uv_prepare_init(&self->loop, &self->tending);
    uv_timer_init(&self->loop, &self->alarm);
    uv_async_init(&self->loop, &self->order_given, on_order);
    self->tending.data = self->order_given.data = self->knocks.data = self;
    uv_prepare_start(&self->tending, on_tending);
    if (self->door < 0) return;
    uv_poll_init(&self->loop, &self->knocks, self->door);
    uv_poll_start(&self->knocks, UV_READABLE, on_knock);
}

// Signals are for the threads that handle them.
static bool start_thread(front *self, error *err) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int status = pthread_create(&self->thread, nullptr, front_main, self);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    errno = status;
    return status == 0 || error_system(err, "cannot start a thread");
}

static void release(front *self) {
    if (self->door >= 0) {
        local_socket_remove(self->directory, FRONT_SOCKET);
        close(self->door);
    }
    uv_loop_close(&self->loop);
    uv_sem_destroy(&self->order_done);
    pthread_mutex_destroy(&self->order_lock);
    buffer_free(&self->saved);
    free(self->directory);
    free(self);
}

front *front_open(const char *directory, error *err) {
    front *self = memory_zeroed(1, sizeof *self);
    int status = uv_loop_init(&self->loop);
    if (status != 0) {
        error_set(err, "cannot start an event loop: %s", uv_strerror(status));
        free(self);
        return nullptr;
    }
    pthread_mutex_init(&self->order_lock, nullptr);
    uv_sem_init(&self->order_done, 0);
    self->directory = directory != nullptr ? text_copy(directory) : nullptr;
    self->door = directory != nullptr ? local_socket_listen(directory, FRONT_SOCKET) : -1;
    if (directory == nullptr || self->door >= 0 ||
        error_system(err, "cannot listen on %s/" FRONT_SOCKET, directory)) {
        files_allow_many();
        start_handles(self);
        routes_recall(self);
        if (start_thread(self, err)) return self;
        stop(self);
        front_main(self);
    }
    release(self);
    return nullptr;
}

void front_close(front *self) {
    if (self == nullptr) return;
    give(self, (order){ORDER_STOP});
    pthread_join(self->thread, nullptr);
    release(self);
}

void front_forget(front *self, const char *pipeline) {
    give(self, (order){ORDER_FORGET, .pipeline = pipeline});
}

int front_connect(front *self) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return -1;
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    give(self, (order){ORDER_LINK, ends[1]});
    return ends[0];
}
