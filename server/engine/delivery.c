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
    return sink->link->sink->write(sink->connector, run, err);
}

static bool write_outlet(pipeline *self, job *one, port *sink, position limit, error *err) {
    const outlet *events = &one->result->outlets[sink - self->sinks];
    size_t count = events->count;
    while (count > 0 && position_compare(item_position((item_ref){events, count - 1}), limit) >= 0)
        count--;
    for (size_t first = 0, end = 0; first < count; first = end) {
        item_ref start = {events, first};
        sink_events run = {.target = item_target(start),
                           .data = item_data(start),
                           .source = job_source_name(one),
                           .partition = buffer_text(&one->input.partition)};
        while (end < count && events->items[end].target == events->items[first].target) {
            run.length += events->lengths[end++];
        }
        run.lengths = events->lengths + first;
        run.count = end - first;
        if (!write_run(self, sink, &run, err)) return false;
    }
    return true;
}

bool write_events(pipeline *self, job *one, position limit, error *err) {
    for (size_t i = 0; i < self->plan->sink_count; i++) {
        if (i > 0) fault_pass(FAULT_BATCH_BETWEEN_SINKS);
        if (!write_outlet(self, one, &self->sinks[i], limit, err)) return false;
    }
    return true;
}

bool write_empty_headers(pipeline *self, error *err) {
    for (port *sink = self->sinks; sink < self->sinks + self->plan->sink_count; sink++) {
        const option *path = option_next(&sink->endpoint->options, "path", nullptr);
        bool computed = path != nullptr && path->type == OPTION_FUNCTION;
        if (sink->form.wants_envelopes) continue;
        if (sink->written || computed || !format_has_columns(sink->form.format)) continue;
        if (!write_run(self, sink, &(sink_events){.data = ""}, err)) return false;
    }
    return true;
}

// The failure that stops the pipeline, or their number if none does. Failures are in a row if no
// record between theirs has passed. Dead letters that fail again would all be, so they do not
// count.
static size_t count_failures(pipeline *self, job *one, const outlet *failures) {
    for (size_t i = 0; i < failures->count; i++) {
        int64_t failed = record_of_head(failures->items[i].head);
        bool is_replayed = one->news.is_replay && failed != NO_RECORD;
        if (failed > one->last_failed + 1) self->failures_in_a_row = 0;
        if (is_replayed && failed != one->last_failed) one->failed_again++;
        one->last_failed = failed;
        if (!is_replayed && ++self->failures_in_a_row >= self->plan->max_failures) return i;
        if (failure_read((item_ref){failures, i}).facts.is_fatal) return i;
    }
    if (one->is_complete && one->last_failed + 1 < (int64_t)one->input.count)
        self->failures_in_a_row = 0;
    return failures->count;
}

// Logs the job's first reports, unless the store keeps dead letters. Returns the one after them.
static const char *pass_reports(const pipeline *self, const job *one, size_t count) {
    const char *text = one->reports.data;
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1) {
        if (self->store == nullptr) log_printf(LOG_INFO, "dead letter: %s", text);
    }
    return text;
}

static void halt(pipeline *self, job *one, item_ref last) {
    const char *cause = pass_reports(self, one, last.index);
    error err;
    if (failure_read(last).facts.is_fatal) {
        error_set(
            &err,
            "stopped, since a table cannot skip a change; it goes on once the script is mended: %s",
            cause);
    } else if (self->plan->max_failures == 1) {
        error_set(&err, "%s", cause);
    } else {
        error_set(&err, "stopped after %u failures in a row (`max_failures`); the last: %s",
                  self->plan->max_failures, cause);
    }
    self->halted_job = one;
    self->halted_at = item_position(last);
    pipeline_fail(self, PHASE_HALTED, &err);
}

static void keep_position(port *source, const notes *reached) {
    static const size_t LEAST_COMPACTED_BYTES = (size_t)16 * 1024;
    notes_merge(&source->pending, reached);
    if (source->pending.packed.length > source->compact_at_bytes) {
        notes_compact(&source->pending);
        source->compact_at_bytes = 2 * source->pending.packed.length + LEAST_COMPACTED_BYTES;
    }
}

bool deliver(pipeline *self, job *one) {
    output *made = one->result;
    const outlet *failures = &made->outlets[failure_outlet(made)];
    size_t passed = count_failures(self, one, failures);
    if (passed < failures->count) {
        halt(self, one, (item_ref){failures, passed});
        return false;
    }
    error err;
    if (!write_events(self, one, (position){.head = HEAD_END}, &err) ||
        (one->is_complete && !replay_send_to_sinks(self, one, &err))) {
        pipeline_fail(self, PHASE_BROKEN, &err);
        return false;
    }
    pass_reports(self, one, failures->count);
    buffer_append(&self->dead_letters, one->dead_letters.data, one->dead_letters.length);
    self->dead_letter_count += failures->count;
    self->home->tally.failures += failures->count;
    for (size_t i = 0; i < made->sink_count; i++)
        self->home->tally.events_out += made->outlets[i].count;
    output_clear(made);
    if (one->is_complete && one->news.is_replay) {
        replay_delivered(self, one);
    } else if (one->is_complete && one->source != nullptr) {
        keep_position(one->source, &one->input.position);
        if (one->input.receipt != 0) one->source->receipt = one->input.receipt;
        self->home->tally.events_in += one->input.count;
        one->source->link->events += one->input.count;
    }
    fault_pass(FAULT_BATCH_DELIVERED);
    return true;
}
