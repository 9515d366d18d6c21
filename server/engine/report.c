// A pipeline's figures, as the members of a JSON object. Counts run from the start of the process.
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/secret.h"
#include "client/clients.h"
#include "codec/json_text.h"
#include "engine/control.h"
#include "lib/metrics.h"

typedef struct step_counts {
    double in, out, errors;
} step_counts;

static step_counts count_step(const control *self, const step_plan *step) {
    const edition *loaded = self->current;
    const char *earlier = notes_get(&self->earlier_counts, step->name);
    step_counts sum = {};
    if (earlier != nullptr) memcpy(&sum, earlier, sizeof sum);
    for (size_t i = 0; i < loaded->worker_count; i++) {
        const volatile node_counts *counts = loaded->programs[i]->stage.counts;
        for (size_t node = 1; node <= loaded->plan->node_count; node++) {
            sum.in += step->feeders[node] ? counts[node].passed : 0;
            sum.out += step->emitters[node] ? counts[node].passed : 0;
            sum.errors += step->members[node] ? counts[node].failed : 0;
        }
    }
    if (strcmp(step->kind, "source") == 0) sum.in = sum.out + sum.errors;
    if (strcmp(step->kind, "sink") == 0) sum.out = sum.in - sum.errors;
    return sum;
}

void report_keep_counts(control *self) {
    const plan *planned = self->current->plan;
    notes kept = {};
    for (const step_plan *step = planned->steps; step < planned->steps + planned->step_count;
         step++) {
        step_counts sum = count_step(self, step);
        notes_set(&kept, step->name, (const char *)&sum, sizeof sum);
    }
    notes_free(&self->earlier_counts);
    self->earlier_counts = kept;
}

static void write_text(buffer *out, const char *key, const char *text) {
    buffer shown = {};
    secret_redact(&shown, text, strlen(text));
    buffer_printf(out, "\"%s\":", key);
    json_write_message(out, shown.data, shown.length);
    buffer_append_byte(out, ',');
    buffer_free(&shown);
}

static void write_bare_number(buffer *out, double number) {
    out->length +=
        number_format(buffer_reserve(out, NUMBER_TEXT_MAX), isfinite(number) ? number : 0);
    buffer_append_byte(out, ',');
}

static void write_number(buffer *out, const char *key, double number) {
    buffer_printf(out, "\"%s\":", key);
    write_bare_number(out, number);
}

// Each member and item is written with a comma after it.
static void close_with(buffer *out, const char *end) {
    out->length -= out->data[out->length - 1] == ',';
    buffer_append_text(out, end);
}

static void write_steps(const control *self, buffer *out) {
    const plan *planned = self->current->plan;
    buffer_append_text(out, "\"steps\":[");
    for (const step_plan *step = planned->steps; step < planned->steps + planned->step_count;
         step++) {
        step_counts sum = count_step(self, step);
        buffer_append_byte(out, '{');
        write_text(out, "name", step->name);
        write_text(out, "kind", step->kind);
        write_number(out, "in", sum.in);
        write_number(out, "out", sum.out);
        write_number(out, "errors", sum.errors);
        close_with(out, "},");
    }
    close_with(out, "],");
}

static uint64_t lag_of(const connection *source) {
    const source_class *class = source->class->source;
    uint64_t done = 0;
    uint64_t total = 0;
    if (class->lag != nullptr) return class->lag(source->connector);
    if (class->progress != nullptr) class->progress(source->connector, &done, &total);
    return total > done ? total - done : 0;
}

static void write_sources(const control *self, buffer *out) {
    buffer_append_text(out, "\"sources\":[");
    for (size_t i = 0; i < self->current->plan->source_count; i++) {
        const connection *source = self->running->sources[i].link;
        const char *unit = source->class->source->lag_unit;
        buffer_append_byte(out, '{');
        write_text(out, "name", source->name);
        write_number(out, "events", (double)source->events);
        write_number(out, "lag", (double)lag_of(source));
        write_text(out, "lag_unit", unit != nullptr ? unit : "bytes");
        close_with(out, "},");
    }
    close_with(out, "],");
}

static void write_outboxes(const pipeline *running, buffer *out) {
    buffer_append_text(out, "\"outboxes\":[");
    for (size_t i = 0; i < running->shape.sink_count; i++) {
        const connection *sink = running->sinks[i].link;
        if (sink->class->sink->publisher == nullptr) continue;
        outbox_figures figures = outbox_await(sink->connector, 0);
        buffer_append_byte(out, '{');
        write_text(out, "name", sink->name);
        write_number(out, "delivered", (double)figures.delivered);
        write_number(out, "waiting", (double)figures.events);
        write_number(out, "waiting_bytes", (double)figures.bytes);
        write_number(out, "full", outbox_is_full(sink->connector));
        write_number(out, "failing", figures.is_troubled);
        close_with(out, "},");
    }
    close_with(out, "],");
}

static void write_trouble(void *out, const char *name, const char *text) {
    buffer_append_byte(out, '{');
    write_text(out, "name", name);
    write_text(out, "message", text);
    close_with(out, "},");
}

static void write_troubles(const port *ports, size_t count, buffer *out) {
    for (const port *one = ports; one < ports + count; one++) {
        pthread_mutex_lock(&one->link->lock);
        if (one->link->trouble != nullptr) write_trouble(out, one->link->name, one->link->trouble);
        pthread_mutex_unlock(&one->link->lock);
    }
}

static void write_metric(const metric_sample *sample, void *context) {
    static const char *const KINDS[] = {"counter", "gauge", "histogram"};
    const metric_info *info = sample->info;
    buffer *out = context;
    buffer_append_byte(out, '{');
    write_text(out, "name", info->name);
    write_text(out, "kind", KINDS[info->kind]);
    write_text(out, "help", info->help != nullptr ? info->help : "");
    write_text(out, "labels", sample->labels);
    write_number(out, "value", sample->value);
    if (info->kind == METRIC_HISTOGRAM) {
        buffer_append_text(out, "\"bounds\":[");
        for (size_t i = 0; i < info->bound_count; i++) write_bare_number(out, info->bounds[i]);
        close_with(out, "],\"counts\":[");
        for (size_t i = 0; i <= info->bound_count; i++)
            write_bare_number(out, (double)sample->counts[i]);
        close_with(out, "],");
    }
    close_with(out, "},");
}

int64_t report_stuck_ms(pipeline *running) {
    int64_t now_ms = clock_steady_ms();
    pthread_mutex_lock(&running->lock);
    int64_t since_ms = running->cut_ms != 0 ? running->cut_ms : now_ms;
    if (running->reading && running->read_began_ms < since_ms) since_ms = running->read_began_ms;
    if (running->next_to_deliver < running->next_number) {
        int64_t read_ms = running->window[running->next_to_deliver % running->window_size]->read_ms;
        int64_t moved_ms =
            read_ms > running->last_delivery_ms ? read_ms : running->last_delivery_ms;
        if (moved_ms < since_ms) since_ms = moved_ms;
    }
    pthread_mutex_unlock(&running->lock);
    return now_ms > since_ms ? now_ms - since_ms : 0;
}

// The latency is the age of the oldest event that is not yet committed, so it rises while stuck.
static void write_load(const control *self, buffer *out) {
    pipeline *running = self->running;
    cache_size cached = {};
    pthread_mutex_lock(&running->lock);
    int64_t earliest_ms = running->delivered_source_ms < running->committing_source_ms
                              ? running->delivered_source_ms
                              : running->committing_source_ms;
    for (uint64_t number = running->next_to_deliver; number < running->next_number; number++) {
        int64_t source_ms = job_source_ms(running->window[number % running->window_size]);
        if (source_ms < earliest_ms) earliest_ms = source_ms;
    }
    for (size_t i = 0; i < running->shape.worker_count; i++) {
        cached.bytes += running->workers[i].cached.bytes;
        cached.rows += running->workers[i].cached.rows;
    }
    int64_t since_wait_ms = clock_steady_ms() - running->last_wait_ms;
    pthread_mutex_unlock(&running->lock);
    int64_t latency_ms = earliest_ms != INT64_MAX
                             ? clock_wall_ms() - earliest_ms
                             : atomic_load(&running->home->tally.last_latency_ms);
    if (!running->is_over) {
        write_number(out, "state_cached_bytes", (double)cached.bytes);
        write_number(out, "state_cached_rows", (double)cached.rows);
        write_number(out, "script_bytes", (double)self->current->script.pool.bytes);
    }
    write_number(out, "latency_ms", latency_ms > 0 ? (double)latency_ms : 0);
    // A service that is slow, but there, does not make the pipeline a stalled one.
    int64_t stuck_ms = report_stuck_ms(running);
    write_number(out, "stuck_ms", (double)(stuck_ms < since_wait_ms ? stuck_ms : since_wait_ms));
}

void report_write(control *self, buffer *out) {
    const tally *totals = &self->home.tally;
    write_number(out, "events_in", (double)totals->events_in);
    write_number(out, "events_out", (double)totals->events_out);
    write_number(out, "dead_letters", (double)totals->failures);
    write_number(out, "checkpoints", (double)totals->checkpoints);
    write_number(out, "checkpoint_seconds", (double)totals->checkpoint_ns / 1e9);
    write_number(out, "last_checkpoint_seconds", (double)totals->last_checkpoint_ns / 1e9);
    if (self->running != nullptr) {
        write_number(out, "version", (double)self->current->script.version.number);
        write_number(out, "timeout_ms", (double)self->current->plan->timeout_ms);
        write_load(self, out);
        write_steps(self, out);
        write_sources(self, out);
        write_outboxes(self->running, out);
        buffer_append_text(out, "\"troubles\":[");
        write_troubles(self->running->sources, self->current->plan->source_count, out);
        write_troubles(self->running->sinks, self->current->plan->sink_count, out);
        clients_visit_troubles(write_trouble, out);
        close_with(out, "],");
    }
    buffer_append_text(out, "\"metrics\":[");
    metrics_visit(write_metric, out);
    close_with(out, "]");
}
