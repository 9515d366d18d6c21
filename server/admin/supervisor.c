// The server's start and stop.
#include "admin/supervisor.h"

#include <stdlib.h>
#include <unistd.h>

#include "admin/api.h"
#include "admin/chore.h"
#include "admin/operation.h"
#include "admin/survey.h"
#include "base/local_socket.h"
#include "base/log.h"
#include "store/catalog.h"

enum { STOP_DEADLINE_MS = CHILD_STOP_MS + 1500, MAX_MONITORING_CONNECTIONS = 256 };

static bool close_catalog(void *context, error *err) {
    (void)err;
    supervisor *self = context;
    front_close(self->ingest);
    store_close(self->catalog);
    return true;
}

static void on_catalog_closed(void *context, const error *cause) {
    (void)cause;
    if (((supervisor *)context)->result == SERVE_STOPPED) log_printf(LOG_INFO, "stopped");
}

// The socket's name is this server's only while it holds the catalog's claim.
static void on_closing(uv_timer_t *timer) {
    supervisor *self = timer->data;
    surveys_end(self);
    while (!TAILQ_EMPTY(&self->tenants)) tenant_free(TAILQ_FIRST(&self->tenants));
    if (self->monitoring != nullptr) http_server_close(self->monitoring);
    if (self->admin != nullptr) {
        http_server_close(self->admin);
        local_socket_remove(self->directory, ADMIN_SOCKET);
    }
    self->admin = self->monitoring = nullptr;
    uv_close((uv_handle_t *)timer, nullptr);
    chore_start(&self->loop, close_catalog, on_catalog_closed, self);
}

void supervisor_notice_rest(supervisor *self) {
    if (!self->is_stopping) return;
    const tenant *one;
    TAILQ_FOREACH (one, &self->tenants, link) {
        if (one->process != nullptr || one->operation_count > 0) return;
    }
    uv_timer_start(&self->closing, on_closing, 0, 0);
}

// Whatever was acknowledged is committed, so leaving is as safe as a crash.
static void on_deadline(uv_timer_t *timer) {
    log_printf(LOG_WARN, "leaving while a request still waits for the store");
    _exit(((supervisor *)timer->data)->result != SERVE_STOPPED);
}

static void begin_stop(supervisor *self, serve_result result) {
    if (self->is_stopping) return;
    self->is_stopping = true;
    self->census.is_cancelled = true;
    self->result = result;
    uv_timer_start(&self->deadline, on_deadline, STOP_DEADLINE_MS, 0);
    tenant *one;
    TAILQ_FOREACH (one, &self->tenants, link) tenant_stop_process(one);
    supervisor_notice_rest(self);
}

static void on_signal(uv_signal_t *handle, int number) {
    supervisor *self = handle->data;
    if (self->is_stopping && number == SIGINT) {
        log_printf(LOG_ERROR, "interrupted again; leaving without a last checkpoint");
        _exit(1);
    }
    if (!self->is_stopping) log_printf(LOG_INFO, "stopping");
    begin_stop(self, SERVE_STOPPED);
}

static void add_stored(void *context, const char *name, int64_t version, bool paused) {
    tenant *added = tenant_add(context, name);
    added->version = version;
    added->state = paused ? TENANT_PAUSED : TENANT_STARTING;
}

// If an earlier version is stored, that runs instead: an edited file must not keep a server down.
static void on_given_loaded(operation *load) {
    if (!load->has_failed || (load->subject != nullptr && load->subject->version != 0)) return;
    if (load->owner->is_stopping) return;
    log_printf(LOG_ERROR, "stopping, since a script did not load: %s", load->why.cause.message);
    begin_stop(load->owner, load->why.kind == REFUSAL_SCRIPT ? SERVE_BAD_SCRIPT : SERVE_FAILED);
}

static void start_pipelines(supervisor *self) {
    for (size_t i = 0; i < self->settings->script_count; i++) {
        const given_script *given = &self->settings->scripts[i];
        operation *load = operation_new(OPERATION_LOAD);
        buffer_append(&load->members, given->members.data, given->members.length);
        load->done = on_given_loaded;
        operation_submit(self, given->name, load);
    }
    for (tenant *one = TAILQ_FIRST(&self->tenants), *next; one != nullptr; one = next) {
        next = TAILQ_NEXT(one, link);
        operation_submit(self, one->name, operation_new(OPERATION_START));
    }
}

static bool listen_for_monitoring(supervisor *self, error *err) {
    if (self->settings->monitoring == nullptr) return true;
    http_settings how = {.context = self,
                         .on_head = monitoring_on_head,
                         .on_request = monitoring_on_request,
                         .max_connections = MAX_MONITORING_CONNECTIONS};
    int listener = http_listen(self->settings->monitoring, err);
    if (listener >= 0) self->monitoring = http_server_new(&self->loop, listener, &how, err);
    return self->monitoring != nullptr;
}

static bool listen_for_admin(supervisor *self, error *err) {
    http_settings how = {.context = self, .on_head = admin_on_head, .on_request = admin_on_request};
    int listener = local_socket_listen(self->directory, ADMIN_SOCKET);
    if (listener < 0) return error_system(err, "cannot make %s/" ADMIN_SOCKET, self->directory);
    self->admin = http_server_new(&self->loop, listener, &how, err);
    return self->admin != nullptr;
}

static bool open_directory(supervisor *self, error *err) {
    const char *given = self->settings->directory;
    self->catalog = store_open_for_server(given, err);
    if (self->catalog == nullptr) return false;
    self->directory = realpath(given, nullptr);
    return (self->directory != nullptr || error_system(err, "cannot use %s", given)) &&
           store_list_pipelines(self->catalog, add_stored, self, err) &&
           (self->ingest = front_open(self->directory, err)) != nullptr;
}

// These do not keep the loop alive, and stay open so that a late signal changes nothing.
static void watch_signals(supervisor *self) {
    uv_signal_init(&self->loop, &self->interrupt);
    uv_signal_init(&self->loop, &self->terminate);
    uv_timer_init(&self->loop, &self->deadline);
    self->interrupt.data = self->terminate.data = self->deadline.data = self;
    uv_signal_start(&self->interrupt, on_signal, SIGINT);
    uv_signal_start(&self->terminate, on_signal, SIGTERM);
    uv_unref((uv_handle_t *)&self->interrupt);
    uv_unref((uv_handle_t *)&self->terminate);
    uv_unref((uv_handle_t *)&self->deadline);
}

serve_result serve(const serve_settings *settings) {
    // It lasts as long as its signal handlers, which is as long as the process.
    static supervisor instance;
    supervisor *self = &instance;
    error err;
    self->settings = settings;
    TAILQ_INIT(&self->tenants);
    int status = uv_loop_init(&self->loop);
    if (status != 0) {
        log_printf(LOG_ERROR, "cannot start the event loop: %s", uv_strerror(status));
        return SERVE_FAILED;
    }
    uv_timer_init(&self->loop, &self->closing);
    self->closing.data = self;
    bool is_open = open_directory(self, &err);
    watch_signals(self);
    if (is_open && listen_for_monitoring(self, &err) && listen_for_admin(self, &err)) {
        log_printf(LOG_INFO, "serving %s%s%s", self->directory,
                   settings->monitoring != nullptr ? ", with /metrics and /healthz at http://" : "",
                   settings->monitoring != nullptr ? settings->monitoring->text : "");
        start_pipelines(self);
    } else {
        log_printf(LOG_ERROR, "%s", err.message);
        begin_stop(self, SERVE_FAILED);
    }
    uv_run(&self->loop, UV_RUN_DEFAULT);
    return self->result;
}
