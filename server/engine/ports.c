// Gives a pipeline its sources and sinks, and takes them away.
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/pipeline.h"

static bool load_notes(const pipeline *self, const char *key, notes *out, error *err) {
    return self->store == nullptr ||
           store_load_notes(self->store, self->script->name, key, out, err);
}

static bool attach(pipeline *self, port *one, const endpoint *planned, option_role role,
                   error *err) {
    one->owner = self;
    one->endpoint = planned;
    one->link = connection_attach(self->home, one, role, err);
    if (one->link == nullptr) return error_wrap(err, "%s", planned->place);
    one->connector = one->link->connector;
    return true;
}

static bool prepare_form(pipeline *self, port *sink, error *err) {
    const endpoint *planned = sink->endpoint;
    const char *path = option_text(&planned->options, "path", nullptr);
    sink_form *form = &sink->form;
    form->format = planned->format == FORMAT_AUTO && path ? format_of_path(path) : planned->format;
    form->wants_envelopes = planned->connector->sink->wants_envelopes;
    form->wants_origins = planned->connector->sink->publisher != nullptr;
    if (form->format == FORMAT_AUTO) form->format = planned->connector->sink->default_format;
    if (form->wants_envelopes && form->format == FORMAT_AUTO) form->format = FORMAT_JSONL;
    form->delimiter = option_text(&planned->options, "delimiter", "")[0];
    form->header = option_flag(&planned->options, "header", true);
    form->guard_formulas = !option_flag(&planned->options, "formulas", false);
    form->takes_bytes = planned->connector->sink->takes_bytes;
    form->check_target = planned->connector->sink->check_target;
    cells_copy(&form->columns, &planned->columns);
    sink->columns_key = text_format("columns/%s", planned->name);
    notes saved = {};
    bool loaded = load_notes(self, sink->columns_key, &saved, err);
    sink_form_init(form, &saved);
    notes_free(&saved);
    return loaded;
}

static bool check_header(pipeline *self, port *sink, error *err) {
    const sink_class *class = sink->link->sink;
    if (class->check_header == nullptr || sink->link->is_kept || sink->form.columns.count == 0)
        return true;
    sink_form_header(&sink->form, nullptr, sink->form.format, &self->header);
    return self->header.length == 0 ||
           class->check_header(sink->connector, self->header.data, self->header.length, err) ||
           error_wrap(err, "%s", sink->endpoint->place);
}

bool ports_open(pipeline *self, error *err) {
    const plan *planned = self->plan;
    self->sources = memory_zeroed(planned->source_count, sizeof(port));
    self->sinks = memory_zeroed(planned->sink_count, sizeof(port));
    self->forms = memory_zeroed(planned->sink_count, sizeof(sink_form *));
    for (size_t i = 0; i < planned->source_count; i++) {
        self->sources[i].ready = true;
        if (!attach(self, &self->sources[i], &planned->sources[i], FOR_SOURCE, err)) return false;
    }
    for (size_t i = 0; i < planned->sink_count; i++) {
        port *sink = &self->sinks[i];
        self->forms[i] = &sink->form;
        if (!attach(self, sink, &planned->sinks[i], FOR_SINK, err) ||
            !prepare_form(self, sink, err) || !check_header(self, sink, err))
            return false;
        // What a kept sink writes may have become an input.
        const char *path = option_text(&sink->endpoint->options, "path", nullptr);
        if (sink->link->is_kept && path != nullptr &&
            !sink->link->host.may_write(&sink->link->host, path, err)) {
            return error_wrap(err, "%s", sink->endpoint->place);
        }
    }
    return outboxes_warn_of_unused(self, err);
}

static void choose_kept(port *ports, size_t count, const endpoint *wanted, size_t wanted_count) {
    for (port *one = ports; one < ports + count; one++) {
        one->link->is_kept = false;
        for (size_t i = 0; i < wanted_count && !one->link->is_spent; i++)
            one->link->is_kept |= endpoints_match(one->endpoint, &wanted[i]);
    }
}

void ports_keep_for(pipeline *self, const plan *successor) {
    const plan *next = successor != nullptr ? successor : &(plan){};
    choose_kept(self->sources, self->plan->source_count, next->sources, next->source_count);
    choose_kept(self->sinks, self->plan->sink_count, next->sinks, next->sink_count);
}

// A run whose sources have ended waits without a limit, until it is asked to stop.
void ports_finish_sources(pipeline *self) {
    enum { LOOK_MS = 50, STOP_WAIT_MS = 2000 };
    int64_t deadline_ms = INT64_MAX;
    for (port *source = self->sources; source < self->sources + self->plan->source_count;
         source++) {
        const source_class *class = source->link->class->source;
        while (class->finish != nullptr && clock_steady_ms() < deadline_ms) {
            pthread_mutex_lock(&self->lock);
            bool is_kept = source->link->is_kept && !self->failed;
            bool stops = self->interrupted || self->failed || self->next_edition != nullptr;
            source->link->is_spent = !is_kept;
            pthread_mutex_unlock(&self->lock);
            if (stops && deadline_ms == INT64_MAX) deadline_ms = clock_steady_ms() + STOP_WAIT_MS;
            if (is_kept || class->finish(source->connector, LOOK_MS)) break;
        }
    }
}

// A type's optional fields may well stay empty, so only the option counts.
static void warn_of_empty_columns(const port *sink) {
    const sink_form *form = &sink->form;
    if (option_next(&sink->endpoint->options, "columns", nullptr) == nullptr ||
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

static void close_ports(port *ports, size_t count) {
    for (port *one = ports; one < ports + count; one++) {
        if (one->columns_key != nullptr) {
            warn_of_empty_columns(one);
            sink_form_free(&one->form);
        }
        if (one->link != nullptr) connection_detach(one->link);
        notes_free(&one->pending);
        free(one->columns_key);
    }
}

void ports_close(pipeline *self) {
    if (self->sources == nullptr) return;
    close_ports(self->sinks, self->plan->sink_count);
    close_ports(self->sources, self->plan->source_count);
    free(self->sinks);
    free(self->sources);
    free(self->forms);
}
