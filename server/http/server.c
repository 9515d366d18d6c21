// The daemon and its connections.
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "http/internal.h"

enum { LAST_RUNS = 16 };

static bool has_work(http_server *self) {
    MHD_UNSIGNED_LONG_LONG wait_ms;
    // The library keeps no deadlines here, so it only ever asks to be run again at once.
    return MHD_get_timeout(self->daemon, &wait_ms) == MHD_YES;
}

static void on_soon(uv_idle_t *handle) {
    http_server *self = handle->data;
    uv_idle_stop(handle);
    MHD_run(self->daemon);
    if (has_work(self)) uv_idle_start(handle, on_soon);
}

static void on_events(uv_poll_t *handle, int status, int kinds) {
    (void)status, (void)kinds;
    on_soon(&((http_server *)handle->data)->soon);
}

void client_suspend(http_client *self) {
    uv_timer_stop(&self->deadline);
    self->is_suspended = true;
    MHD_suspend_connection(self->connection);
}

void client_resume(http_client *self) {
    if (!self->is_suspended) return;
    self->is_suspended = false;
    MHD_resume_connection(self->connection);
    uv_idle_start(&self->server->soon, on_soon);
}

// The library then finds the connection ended.
static void drop(http_client *self) {
    self->is_cut_off = true;
    shutdown(self->fd, SHUT_RDWR);
}

static void on_deadline(uv_timer_t *timer) {
    http_client *self = timer->data;
    if (self->phase == CLIENT_SENDING) client_cut_off(self, 408, "the body came too slowly");
    drop(self);
}

void client_allow(http_client *self, int64_t time_ms) {
    uv_timer_start(&self->deadline, on_deadline, time_ms > 0 ? (uint64_t)time_ms : 0, 0);
}

// Silent connections must not keep a new client out.
static void drop_longest_idle(http_server *self) {
    http_client *one;
    TAILQ_FOREACH (one, &self->clients, link) {
        if (one->phase != CLIENT_IDLE || one->is_cut_off) continue;
        drop(one);
        return;
    }
}

static http_client *open_client(http_server *server, struct MHD_Connection *connection) {
    if (++server->client_count >= server->settings.max_connections) drop_longest_idle(server);
    http_client *self = memory_zeroed(1, sizeof *self);
    self->server = server;
    self->connection = connection;
    self->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    uv_timer_init(server->events.loop, &self->deadline);
    self->deadline.data = self;
    client_allow(self, server->settings.patience_ms);
    TAILQ_INSERT_TAIL(&server->clients, self, link);
    return self;
}

static void free_client(uv_handle_t *deadline) {
    free(deadline->data);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode event) {
    http_server *server = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *client = open_client(server, connection);
        return;
    }
    http_client *self = *client;
    if (!server->is_closing) {
        if (self->has_unread) linger_start(server, self->fd);
        // If the library was at its limit, it starts to listen again only in its next run.
        uv_idle_start(&server->soon, on_soon);
    }
    TAILQ_REMOVE(&server->clients, self, link);
    server->client_count--;
    uv_close((uv_handle_t *)&self->deadline, free_client);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **client,
                         enum MHD_RequestTerminationCode reason) {
    (void)connection, (void)reason;
    http_server *server = context;
    http_client *self = *client;
    if (self == nullptr) return;
    client_end_request(self);
    client_allow(self, HTTP_IDLE_PATIENCES * server->settings.patience_ms);
    TAILQ_REMOVE(&server->clients, self, link);
    TAILQ_INSERT_TAIL(&server->clients, self, link);
}

// A decoded path could not tell "%2F" from "/", and would end at "%00".
static size_t keep_escapes(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    return strlen(text);
}

// Clients must leave the process descriptors for its files.
static unsigned default_max_connections(void) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur / 4 < HTTP_MAX_CONNECTIONS ? files.rlim_cur / 4 : HTTP_MAX_CONNECTIONS;
}

http_server *http_server_new(uv_loop_t *loop, int listener, const http_settings *settings,
                             error *err) {
    http_server *self = memory_zeroed(1, sizeof *self);
    self->settings = *settings;
    if (settings->max_buffered == 0) self->settings.max_buffered = SIZE_MAX;
    if (settings->max_connections == 0) self->settings.max_connections = default_max_connections();
    if (settings->patience_ms == 0) self->settings.patience_ms = HTTP_PATIENCE_MS;
    TAILQ_INIT(&self->clients);
    // clang-format off
    self->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, client_on_request, self,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, self->settings.max_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HTTP_MAX_HEAD_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, self,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, self,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, nullptr,
        MHD_OPTION_END);
    // clang-format on
    if (self->daemon == nullptr) {
        error_system(err, "cannot start the HTTP server");
        free(self);
        return nullptr;
    }
    uv_poll_init(loop, &self->events,
                 MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_idle_init(loop, &self->soon);
    self->events.data = self->soon.data = self;
    self->open_handles = 2;
    uv_poll_start(&self->events, UV_READABLE, on_events);
    return self;
}

bool http_server_is_receiving(const http_server *self) {
    const http_client *one;
    TAILQ_FOREACH (one, &self->clients, link) {
        if (one->phase == CLIENT_SENDING && !one->is_cut_off) return true;
    }
    return false;
}

static void on_closed(uv_handle_t *handle) {
    http_server *self = handle->data;
    if (--self->open_handles == 0) free(self);
}

void http_server_close(http_server *self) {
    if (self == nullptr) return;
    self->is_closing = true;
    http_client *one;
    TAILQ_FOREACH (one, &self->clients, link) {
        if (one->phase == CLIENT_SENDING) client_cut_off(one, 503, "the server is stopping");
        if (one->phase == CLIENT_WAITING) http_refuse(&one->request, 503, "the server is stopping");
        client_resume(one);
    }
    for (int i = 0; i < LAST_RUNS && (i == 0 || has_work(self)); i++) MHD_run(self->daemon);
    uv_close((uv_handle_t *)&self->events, on_closed);
    uv_close((uv_handle_t *)&self->soon, on_closed);
    MHD_stop_daemon(self->daemon);
    linger_end_all(self);
}
