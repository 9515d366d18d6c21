// Opens and closes connectors, and answers what they ask of their host.
#include <stdlib.h>

#include "base/files.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/pipeline.h"

// A new port starts ready, so a call between two versions is not lost.
static void wake(connector_host *host) {
    connection *self = (connection *)host;
    pthread_mutex_lock(&self->lock);
    port *user = self->port;
    if (user != nullptr) {
        pthread_mutex_lock(&user->owner->lock);
        user->ready = !user->ended;
        pthread_cond_broadcast(&user->owner->work_changed);
        pthread_mutex_unlock(&user->owner->lock);
    }
    pthread_mutex_unlock(&self->lock);
}

static void set_trouble(connector_host *host, const char *text) {
    connection *self = (connection *)host;
    pthread_mutex_lock(&self->lock);
    char *earlier = self->trouble;
    self->trouble = text != nullptr ? text_copy(text) : nullptr;
    pthread_mutex_unlock(&self->lock);
    if (text != nullptr && (earlier == nullptr || strcmp(earlier, text) != 0))
        log_printf(LOG_WARN, "%s: %s", self->name, text);
    if (text == nullptr && earlier != nullptr) log_printf(LOG_INFO, "%s works again", self->name);
    free(earlier);
}

// For the functions that are called from within a call by the pipeline.
static port *port_of(connector_host *host) {
    return ((connection *)host)->port;
}

static void hasten_checkpoint(connector_host *host) {
    pipeline *owner = port_of(host)->owner;
    pthread_mutex_lock(&owner->lock);
    owner->commit_soon = true;
    pthread_mutex_unlock(&owner->lock);
}

static bool save(connector_host *host, const notes *changes, error *err) {
    const connection *self = (connection *)host;
    store *data = host->store;
    if (data == nullptr) return true;
    if (!store_begin(data, err)) return false;
    if (store_put_notes(data, host->pipeline, self->key, changes, err)) {
        return store_commit(data, err);
    }
    store_rollback(data);
    return false;
}

static bool is_input(const pipeline *owner, const char *path) {
    for (size_t i = 0; i < owner->plan->source_count; i++) {
        const port *source = &owner->sources[i];
        const source_class *class = source->endpoint->connector->source;
        if (class->reads_path != nullptr && class->reads_path(source->connector, path)) return true;
    }
    return false;
}

static bool may_write(connector_host *host, const char *path, error *err) {
    const pipeline *owner = port_of(host)->owner;
    const char *role = is_input(owner, path)   ? "an input of this pipeline"
                       : store_owns_path(path) ? "part of a data directory"
                                               : nullptr;
    for (size_t i = 0; role == nullptr && i < owner->plan->loaded_path_count; i++) {
        if (files_are_same(path, owner->plan->loaded_paths[i])) {
            role = "the script, or a file that it loads";
        }
    }
    return role == nullptr || error_set(err, "%s is %s; write to another path", path, role);
}

static ruling verify(connector_host *host, const char *text, size_t length, const notes *table,
                     error *err) {
    const port *self = port_of(host);
    return program_verify(self->reader->program, self - self->owner->sources, text, length, table,
                          err);
}

static ruling try_records(connector_host *host, const batch *trial, size_t *index, error *err) {
    const port *self = port_of(host);
    return program_try_records(self->reader->program, self - self->owner->sources, trial, index,
                               err);
}

char *connection_key(const endpoint *planned, option_role role) {
    // With the role and kind in it, a name that is given to another connector starts afresh.
    return text_format("%s/%s/%s", role == FOR_SOURCE ? "source" : "sink", planned->connector->kind,
                       planned->name);
}

static void set_port(connection *self, port *user) {
    pthread_mutex_lock(&self->lock);
    self->port = user;
    pthread_mutex_unlock(&self->lock);
}

static void close_connection(connection *self) {
    if (self->connector != nullptr) {
        (self->role == FOR_SOURCE ? self->class->source->close
                                  : self->sink->close)(self->connector);
    }
    set_port(self, nullptr);
    self->next = self->home->closed;
    self->home->closed = self;
}

static connection *open_connection(pipeline_home *home, port *user, option_role role, error *err) {
    const endpoint *planned = user->endpoint;
    const run_settings *settings = home->settings;
    connection *self = memory_zeroed(1, sizeof *self);
    *self = (connection){.home = home,
                         .class = planned->connector,
                         .role = role,
                         .key = connection_key(planned, role),
                         .name = text_copy(planned->name),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .port = user};
    bool has_outbox = role == FOR_SINK && self->class->sink->publisher != nullptr;
    self->sink = has_outbox ? &OUTBOX_SINK : role == FOR_SINK ? self->class->sink : nullptr;
    options_copy(&self->options, &planned->options);
    self->host = (connector_host){
        .name = self->name,
        .server_directory = settings->is_served ? settings->data_directory : nullptr,
        .options = &self->options,
        .format = planned->format,
        .loop = home->loop,
        .follow = settings->follow,
        .durable = home->store != nullptr,
        .final = settings->final || home->store == nullptr,
        .feeds_table = planned->table != nullptr,
        .pipeline = home->name,
        .script = user->owner->script,
        .store = home->store,
        .wake = wake,
        .set_trouble = set_trouble,
        .hasten_checkpoint = hasten_checkpoint,
        .save = save,
        .may_write = may_write,
        .verify = verify,
        .try_records = try_records,
    };
    if (home->store == nullptr ||
        store_load_notes(home->store, home->name, self->key, &self->host.saved, err)) {
        self->connector = has_outbox           ? outboxes_open(self, err)
                          : role == FOR_SOURCE ? self->class->source->open(&self->host, err)
                                               : self->sink->open(&self->host, err);
    }
    if (self->connector != nullptr) return self;
    close_connection(self);
    return nullptr;
}

void connection_take_script(connection *self, const script *next) {
    if (self->class->take_script == nullptr) return;
    bool has_outbox = self->sink == &OUTBOX_SINK;
    self->class->take_script(has_outbox ? outbox_publisher(self->connector) : self->connector,
                             next);
}

connection *connection_attach(pipeline_home *home, port *user, option_role role, error *err) {
    char *key = connection_key(user->endpoint, role);
    connection **link = &home->kept;
    while (*link != nullptr && strcmp((*link)->key, key) != 0) link = &(*link)->next;
    free(key);
    connection *self = *link;
    if (self == nullptr) return open_connection(home, user, role, err);
    *link = self->next;
    set_port(self, user);
    outboxes_take_over(self);
    connection_take_script(self, user->owner->script);
    return self;
}

void connection_detach(connection *self) {
    if (!self->is_kept) {
        close_connection(self);
        return;
    }
    set_port(self, nullptr);
    self->next = self->home->kept;
    self->home->kept = self;
}

void connections_close_kept(pipeline_home *home) {
    while (home->kept != nullptr) {
        connection *first = home->kept;
        home->kept = first->next;
        close_connection(first);
    }
}

void connections_free_closed(pipeline_home *home) {
    while (home->closed != nullptr) {
        connection *first = home->closed;
        home->closed = first->next;
        notes_free(&first->host.saved);
        options_free(&first->options);
        pthread_mutex_destroy(&first->lock);
        buffer_free(&first->place);
        free(first->trouble);
        free(first->key);
        free(first->name);
        free(first);
    }
}
