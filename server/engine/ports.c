// Opens and closes a pipeline's connectors, and answers what they ask of their host.
#include <stdlib.h>

#include "base/files.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/pipeline.h"

static void wake(connector_host *host) {
    port *self = (port *)host;
    pthread_mutex_lock(&self->owner->lock);
    self->ready = !self->ended;
    pthread_cond_broadcast(&self->owner->work_changed);
    pthread_mutex_unlock(&self->owner->lock);
}

static void hasten_checkpoint(connector_host *host) {
    pipeline *owner = ((port *)host)->owner;
    pthread_mutex_lock(&owner->lock);
    owner->commit_soon = true;
    pthread_mutex_unlock(&owner->lock);
}

static bool save(connector_host *host, const notes *changes, error *err) {
    const port *self = (port *)host;
    store *data = self->owner->store;
    if (data == NULL) return true;
    if (!store_begin(data, err)) return false;
    if (store_put_notes(data, self->owner->script->name, self->owner_key, changes, err)) {
        return store_commit(data, err);
    }
    store_rollback(data);
    return false;
}

static bool is_input(const pipeline *owner, const char *path) {
    for (size_t i = 0; i < owner->plan->source_count; i++) {
        const port *source = &owner->sources[i];
        const source_class *class = source->endpoint->connector->source;
        if (class->reads_path != NULL && class->reads_path(source->connector, path)) return true;
    }
    return false;
}

static bool may_write(connector_host *host, const char *path, error *err) {
    const pipeline *owner = ((port *)host)->owner;
    const char *role = is_input(owner, path)   ? "an input of this pipeline"
                       : store_owns_path(path) ? "part of a data directory"
                                               : NULL;
    for (size_t i = 0; role == NULL && i < owner->plan->loaded_path_count; i++) {
        if (files_are_same(path, owner->plan->loaded_paths[i])) {
            role = "the script, or a file that it loads";
        }
    }
    return role == NULL || error_set(err, "%s is %s; write to another path", path, role);
}

static ruling verify(connector_host *host, const char *text, size_t length, const notes *table,
                     error *err) {
    const port *self = (port *)host;
    return program_verify(self->reader->program, self - self->owner->sources, text, length, table,
                          err);
}

static ruling try_records(connector_host *host, const batch *trial, size_t *index, error *err) {
    const port *self = (port *)host;
    return program_try_records(self->reader->program, self - self->owner->sources, trial, index,
                               err);
}

static bool load_notes(const pipeline *self, const char *key, notes *out, error *err) {
    return self->store == NULL || store_load_notes(self->store, self->script->name, key, out, err);
}

// The key holds the role and kind, so that a name given to another connector starts afresh.
static bool prepare_port(pipeline *self, port *one, const endpoint *planned, const char *role,
                         uv_loop_t *loop, error *err) {
    one->owner = self;
    one->endpoint = planned;
    one->owner_key = text_format("%s/%s/%s", role, planned->connector->kind, planned->name);
    one->host = (connector_host){
        .name = planned->name,
        .server_directory = self->settings->is_served ? self->settings->data_directory : NULL,
        .options = &planned->options,
        .format = planned->format,
        .loop = loop,
        .follow = self->settings->follow,
        .durable = self->store != NULL,
        .final = self->settings->final || self->store == NULL,
        .pipeline = self->script->name,
        .store = self->store,
        .wake = wake,
        .hasten_checkpoint = hasten_checkpoint,
        .save = save,
        .may_write = may_write,
        .verify = verify,
        .try_records = try_records,
    };
    return load_notes(self, one->owner_key, &one->host.saved, err);
}

static bool prepare_form(pipeline *self, port *sink, error *err) {
    const endpoint *planned = sink->endpoint;
    const char *path = option_text(&planned->options, "path", NULL);
    sink_form *form = &sink->form;
    form->format = planned->format == FORMAT_AUTO && path ? format_of_path(path) : planned->format;
    form->wants_envelopes = planned->connector->sink->wants_envelopes;
    if (form->wants_envelopes && form->format == FORMAT_AUTO) form->format = FORMAT_JSONL;
    form->delimiter = option_text(&planned->options, "delimiter", "")[0];
    form->header = option_flag(&planned->options, "header", true);
    form->guard_formulas = !option_flag(&planned->options, "formulas", false);
    form->check_target = planned->connector->sink->check_target;
    cells_copy(&form->columns, &planned->columns);
    sink->columns_key = text_format("columns/%s", planned->name);
    notes saved = {0};
    bool loaded = load_notes(self, sink->columns_key, &saved, err);
    sink_form_init(form, &saved);
    notes_free(&saved);
    return loaded;
}

bool ports_open(pipeline *self, uv_loop_t *loop, error *err) {
    const plan *planned = self->plan;
    self->sources = memory_zeroed(planned->source_count, sizeof(port));
    self->sinks = memory_zeroed(planned->sink_count, sizeof(port));
    self->forms = memory_zeroed(planned->sink_count, sizeof(sink_form *));
    for (size_t i = 0; i < planned->source_count; i++) {
        port *source = &self->sources[i];
        source->ready = true;
        if (!prepare_port(self, source, &planned->sources[i], "source", loop, err)) return false;
        source->connector = source->endpoint->connector->source->open(&source->host, err);
        if (source->connector == NULL) return error_wrap(err, "%s", source->endpoint->place);
    }
    for (size_t i = 0; i < planned->sink_count; i++) {
        port *sink = &self->sinks[i];
        self->forms[i] = &sink->form;
        if (!prepare_port(self, sink, &planned->sinks[i], "sink", loop, err)) return false;
        if (!prepare_form(self, sink, err)) return false;
        sink->connector = sink->endpoint->connector->sink->open(&sink->host, err);
        if (sink->connector == NULL) return error_wrap(err, "%s", sink->endpoint->place);
    }
    return true;
}

// A type's optional fields may well stay empty, so only the option counts.
static void warn_of_empty_columns(const port *sink) {
    const sink_form *form = &sink->form;
    if (option_next(sink->host.options, "columns", NULL) == NULL ||
        !form->filled[form->columns.count]) {
        return;
    }
    for (size_t i = 0; i < form->columns.count; i++) {
        if (form->filled[i]) continue;
        size_t length;
        const char *name = cells_get(&form->columns, i, &length);
        log_printf(LOG_WARN, "%s: no event had \"%.*s\", so that column of %s is empty",
                   sink->endpoint->place, (int)length, name, sink->endpoint->name);
    }
}

void ports_close(pipeline *self) {
    for (port *sink = self->sinks; sink < self->sinks + self->plan->sink_count; sink++) {
        if (sink->connector == NULL) continue;
        warn_of_empty_columns(sink);
        sink->endpoint->connector->sink->close(sink->connector);
    }
    for (port *source = self->sources; source < self->sources + self->plan->source_count;
         source++) {
        if (source->connector != NULL)
            source->endpoint->connector->source->close(source->connector);
    }
}

static void free_ports(port *ports, size_t count) {
    for (port *one = ports; one < ports + count; one++) {
        if (one->columns_key != NULL) sink_form_free(&one->form);
        notes_free(&one->host.saved);
        notes_free(&one->pending);
        free(one->owner_key);
        free(one->columns_key);
    }
    free(ports);
}

void ports_free(pipeline *self) {
    free_ports(self->sources, self->plan->source_count);
    free_ports(self->sinks, self->plan->sink_count);
    free(self->forms);
}
