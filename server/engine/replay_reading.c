// Finds where each letter enters the present script, and makes batches of those that can.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "engine/pipeline.h"

void kept_letters_describe(const kept_letters *self, error *out) {
    if (self->count == 1) {
        error_set(out, "dead letter %" PRId64 " stays: %s", self->first_id, self->reason);
    } else {
        error_set(out, "%" PRIu64 " dead letters stay, from id %" PRId64 " on: %s", self->count,
                  self->first_id, self->reason);
    }
}

// Returns false, so that it ends a function that asks whether the letter can run.
__attribute__((format(printf, 2, 3))) static bool keep(replay *self, const char *layout, ...) {
    replay_result *result = &self->result;
    kept_letters kept = {.first_id = self->next_id};
    va_list rest;
    va_start(rest, layout);
    vsnprintf(kept.reason, sizeof kept.reason, layout, rest);
    va_end(rest);
    size_t at = 0;
    while (at < result->reason_count && strcmp(result->reasons[at].reason, kept.reason) != 0) at++;
    if (at >= MAX_KEPT_REASONS - 1) {
        at = MAX_KEPT_REASONS - 1;
        snprintf(kept.reason, sizeof kept.reason, "there are too many other reasons to list");
    }
    if (at == result->reason_count) result->reasons[result->reason_count++] = kept;
    result->reasons[at].count++;
    result->kept++;
    return false;
}

static bool may_reach(replay *self, const char *table) {
    if (table == nullptr || self->force) return true;
    self->result.needing_force++;
    return keep(self, "a newer row of the table \"%.200s\" could be overwritten; --force allows it",
                table);
}

static port *find_source(pipeline *owner, letter *next) {
    for (size_t i = 0; next->has_origin && i < owner->plan->source_count; i++) {
        if (strcmp(owner->sources[i].link->name, buffer_text(&next->source)) == 0) {
            return &owner->sources[i];
        }
    }
    return nullptr;
}

// The branch only matters if there is, or was, another entrance at the same place.
static const entrance *find_entrance(const plan *planned, letter *next) {
    for (size_t i = 0; i < planned->entrance_count; i++) {
        const entrance *one = &planned->entrances[i];
        if (strcmp(one->place, buffer_text(&next->place)) == 0 &&
            (!(one->has_twins || next->has_twins) ||
             strcmp(one->branch, buffer_text(&next->branch)) == 0)) {
            return one;
        }
    }
    return nullptr;
}

static bool gives_values(const connector_class *class) {
    return strcmp(class->kind, "list") == 0 || class->take_script != nullptr;
}

// `door` is NULL for a letter that its source gives again.
typedef struct way_in {
    port *source;
    const entrance *door;
} way_in;

static bool can_run(pipeline *owner, way_in *way) {
    replay *self = &owner->replay;
    letter *next = &self->next;
    if (next->is_cut_short) return keep(self, "only a part of the event could be read");
    if (next->is_lost) return keep(self, "what failed could not be kept in a form that can run");
    *way = (way_in){find_source(owner, next), find_entrance(owner->plan, next)};
    if (next->place.length > 0 && way->door == nullptr) {
        return keep(self, "the script no longer has the place \"%.100s\"%s%.100s",
                    buffer_text(&next->place), next->branch.length > 0 ? " that leads to " : "",
                    buffer_text(&next->branch));
    }
    bool is_listed = next->format == FORMAT_AUTO;
    if (way->door == nullptr && (way->source == nullptr ||
                                 (is_listed && !gives_values(way->source->endpoint->connector)))) {
        return keep(self, "the script no longer has the source \"%.200s\"",
                    buffer_text(&next->source));
    }
    return may_reach(self, way->door != nullptr ? way->door->table : way->source->endpoint->table);
}

static bool are_equal(const buffer *a, const buffer *b) {
    return bytes_compare(a->data, a->length, b->data, b->length) == 0;
}

static bool has_same_columns(const cells *a, const cells *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        size_t lengths[2];
        const char *names[] = {cells_get(a, i, &lengths[0]), cells_get(b, i, &lengths[1])};
        if (bytes_compare(names[0], lengths[0], names[1], lengths[1]) != 0) return false;
    }
    return a->count == b->count;
}

// What the letters in a batch so far have decided about it.
typedef struct filling {
    job *job;
    bool has_origin;
    bool has_format;
} filling;

// A batch has one partition and one format. Returns false if the letter needs others.
static bool join_batch(filling *self, const letter *next, way_in way) {
    job *one = self->job;
    batch *input = &one->input;
    bool has_format = way.door == nullptr;
    if (next->has_origin && self->has_origin &&
        !(are_equal(&next->source, &one->letter_source) &&
          are_equal(&next->file, &input->partition))) {
        return false;
    }
    if (has_format && self->has_format &&
        !(next->format == input->format && next->delimiter == input->delimiter &&
          has_same_columns(&next->columns, &input->columns))) {
        return false;
    }
    if (next->has_origin && !self->has_origin) {
        one->source = way.source;
        buffer_append(&one->letter_source, next->source.data, next->source.length);
        buffer_append(&input->partition, next->file.data, next->file.length);
    }
    if (has_format && !self->has_format) {
        input->format = next->format;
        input->delimiter = next->delimiter;
        cells_copy(&input->columns, &next->columns);
    }
    self->has_origin |= next->has_origin;
    self->has_format |= has_format;
    return true;
}

static void add_record(batch *input, const letter *next, const entrance *door) {
    size_t start = input->data.length;
    if (door != nullptr) {
        message sent = {next->context, door->entry, next->has_key ? (int32_t)next->key.length : -1,
                        next->has_companion};
        buffer_append(&input->data, &door->level, sizeof door->level);
        buffer_append(&input->data, &sent, sizeof sent);
        buffer_append(&input->data, next->key.data, next->key.length);
    }
    buffer_append(&input->data, next->bytes.data, next->bytes.length);
    record *added = batch_add(input, start, input->data.length - start, next->offset, next->line);
    if (door != nullptr) added->problem = RECORD_IS_MESSAGE;
    buffer_append_byte(&input->data, '\n');
    // Its source time is left out of the batch's, which measures latency.
    if (next->envelope.length > 0) added->envelope = (uint32_t)input->envelopes.length + 1;
    buffer_append(&input->envelopes, next->envelope.data, next->envelope.length);
}

static void take_for_sink(pipeline *owner, job *one, const char *line, size_t length) {
    replay *self = &owner->replay;
    const port *sink = replay_find_sink(owner, &self->next);
    if (sink == nullptr) {
        keep(self, "the script no longer has the sink \"%.200s\"", buffer_text(&self->next.sink));
        return;
    }
    const options *given = &sink->endpoint->options;
    bool upserts = option_next(given, "key", nullptr) != nullptr;
    if (upserts && !may_reach(self, option_text(given, "table", nullptr))) return;
    buffer_append(&one->sink_letters, line, length);
    buffer_append_byte(&one->sink_letters, '\0');
    id_ranges_add(&one->letter_ids, (id_range){self->next_id, self->next_id + 1});
}

// Leaves the page without lines once all the letters are read.
static bool turn_page(pipeline *owner, error *err) {
    replay *self = &owner->replay;
    if (self->page_at < self->page.lines.length) return true;
    buffer_reset(&self->page.lines, (size_t)8 * 1024 * 1024);
    self->page_at = 0;
    if (!store_next_letters(self->reader, owner->script->name, &self->page, err)) return false;
    self->next_id = self->page.first_id;
    if (self->next_id >= self->end_id) self->page.lines.length = 0;
    return true;
}

bool replay_fill(pipeline *owner, job *one, error *err) {
    replay *self = &owner->replay;
    const buffer *lines = &self->page.lines;
    filling so_far = {one};
    one->letter_ids.length = one->letter_source.length = 0;
    one->failed_again = 0;
    one->ends_replay = false;
    // The bytes of letters that stay count too, so that live input gets its turn.
    for (size_t read = 0;
         read < (size_t)2 * BATCH_TARGET_BYTES && !batch_has_enough(&one->input);) {
        if (!turn_page(owner, err)) return false;
        if (lines->length == 0) {
            one->ends_replay = one->letter_ids.length == 0;
            break;
        }
        const char *line = lines->data + self->page_at;
        const char *end = memchr(line, '\n', lines->length - self->page_at);
        size_t length = end != nullptr ? (size_t)(end - line) : lines->length - self->page_at;
        way_in way = {};
        if (!letter_read(&self->next, lines, self->page_at, length)) {
            keep(self, "what is stored is damaged");
        } else if (self->next.sink.length > 0) {
            take_for_sink(owner, one, line, length);
        } else if (can_run(owner, &way)) {
            if (!join_batch(&so_far, &self->next, way)) break;
            add_record(&one->input, &self->next, way.door);
            id_ranges_add(&one->letter_ids, (id_range){self->next_id, self->next_id + 1});
        }
        self->next_id++;
        self->page_at += length + 1;
        read += length + 1;
    }
    if (one->ends_replay) self->phase = REPLAY_READ;
    return true;
}
