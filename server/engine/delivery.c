// Hands a job's events to the sinks, and its position and dead letters to the next checkpoint.
#include "base/fault.h"
#include "base/log.h"
#include "engine/pipeline.h"

static bool write_run(pipeline *self, port *sink, sink_events *run, error *err) {
    run->format = sink_form_format(&sink->form, run->target);
    sink_form_header(&sink->form, run->target, run->format, &self->header);
    run->header = buffer_text(&self->header);
    run->header_length = self->header.length;
    sink->written = true;
    return sink->endpoint->connector->sink->write(sink->connector, run, err);
}

static bool write_outlet(pipeline *self, port *sink, const outlet *events, uint32_t end_record,
                         error *err) {
    size_t count = events->count;
    while (count > 0 && events->origins[count - 1].record >= end_record) count--;
    const char *data = events->data.data;
    for (size_t first = 0, end = 0; first < count; first = end) {
        sink_events run = {.target = outlet_target(events, first), .data = data};
        while (end < count && events->origins[end].target == events->origins[first].target) {
            run.length += events->lengths[end++];
        }
        run.lengths = events->lengths + first;
        run.count = end - first;
        if (!write_run(self, sink, &run, err)) return false;
        data += run.length;
    }
    return true;
}

bool write_events(pipeline *self, const job *one, uint32_t end_record, error *err) {
    for (size_t i = 0; i < self->plan->sink_count; i++) {
        if (i > 0) fault_pass(FAULT_BATCH_BETWEEN_SINKS);
        if (!write_outlet(self, &self->sinks[i], &one->output.outlets[i], end_record, err)) {
            return false;
        }
    }
    return true;
}

bool write_empty_headers(pipeline *self, error *err) {
    for (port *sink = self->sinks; sink < self->sinks + self->plan->sink_count; sink++) {
        const option *path = option_next(sink->host.options, "path", NULL);
        bool computed = path != NULL && path->type == OPTION_FUNCTION;
        if (sink->written || computed || !format_has_columns(sink->form.format)) continue;
        if (!write_run(self, sink, &(sink_events){.data = ""}, err)) return false;
    }
    return true;
}

// The failure at which there are too many in a row, or NULL.
static const failure *count_failures(pipeline *self, const job *one) {
    uint32_t expected = one->first_record;
    for (size_t i = 0; i < one->output.failure_count; i++) {
        const failure *failed = &one->output.failures[i];
        if (failed->record != expected) self->failures_in_a_row = 0;
        if (++self->failures_in_a_row >= self->plan->max_failures) return failed;
        expected = failed->record + 1;
    }
    if (expected != one->end_record) self->failures_in_a_row = 0;
    return NULL;
}

// Logs the job's first reports, unless the store keeps dead letters. Returns the one after them.
static const char *pass_reports(const pipeline *self, const job *one, size_t count) {
    const char *text = one->reports.data;
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1) {
        if (self->store == NULL) log_printf(LOG_INFO, "dead letter: %s", text);
    }
    return text;
}

static void halt(pipeline *self, job *one, const failure *last) {
    const char *cause = pass_reports(self, one, (size_t)(last - one->output.failures));
    error err;
    if (self->plan->max_failures == 1) {
        error_set(&err, "%s", cause);
    } else {
        error_set(&err, "stopped after %u failures in a row (`max_failures`); the last: %s",
                  self->plan->max_failures, cause);
    }
    self->halted_job = one;
    self->halted_record = last->record;
    pipeline_fail(self, PHASE_HALTED, &err);
}

static void keep_position(port *source, const notes *position) {
    static const size_t LEAST_COMPACTED_BYTES = (size_t)16 * 1024;
    notes_merge(&source->pending, position);
    if (source->pending.packed.length > source->compact_at_bytes) {
        notes_compact(&source->pending);
        source->compact_at_bytes = 2 * source->pending.packed.length + LEAST_COMPACTED_BYTES;
    }
}

bool deliver(pipeline *self, job *one) {
    const output *made = &one->output;
    const failure *last = count_failures(self, one);
    if (last != NULL) {
        halt(self, one, last);
        return false;
    }
    error err;
    if (!write_events(self, one, one->end_record, &err)) {
        pipeline_fail(self, PHASE_BROKEN, &err);
        return false;
    }
    pass_reports(self, one, made->failure_count);
    buffer_append(&self->dead_letters, one->dead_letters.data, one->dead_letters.length);
    self->dead_letter_count += made->failure_count;
    if (one->done) keep_position(one->source, &one->position);
    self->events_in += one->end_record - one->first_record;
    self->failures += made->failure_count;
    for (size_t i = 0; i < made->outlet_count; i++) self->events_out += made->outlets[i].count;
    one->first_record = one->end_record;
    output_clear(&one->output);
    fault_pass(FAULT_BATCH_DELIVERED);
    return true;
}
