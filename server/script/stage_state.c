// The rows that steps read and write.
#include <stdlib.h>

#include "base/memory.h"
#include "script/inspect.h"
#include "script/stage_parts.h"
#include "state/key.h"

stage_state *stage_state_new(state_cache *cache, const keyspace_plan *plans, size_t keyspace_count,
                             size_t level_count) {
    stage_state *self = memory_apart(1, sizeof *self);
    self->cache = cache;
    self->plans = plans;
    self->keyspace_count = keyspace_count;
    self->timelines = memory_apart(keyspace_count, sizeof(timeline));
    self->levels = memory_apart(level_count, sizeof(sweep_stack));
    self->level_count = level_count;
    for (size_t i = 0; i < keyspace_count; i++) {
        timeline_init(&self->timelines[i], &plans[i].time);
        self->levels[plans[i].level].has_timers |= plans[i].timed;
    }
    return self;
}

void stage_state_replan(stage_state *self, const keyspace_plan *plans) {
    self->plans = plans;
    for (size_t i = 0; i < self->keyspace_count; i++) self->timelines[i].plan = &plans[i].time;
}

int64_t stage_state_earliest_clock(stage_state *self) {
    int64_t earliest_ms = TIME_END;
    state_row row;
    for (uint32_t i = 0; i < self->keyspace_count; i++) {
        if (!self->plans[i].timed || !cache_first_due(self->cache, i, TIME_END, &row)) continue;
        int64_t clock_ms = timeline_earliest_clock(&self->timelines[i], timed_key_due(row.key));
        if (clock_ms < earliest_ms) earliest_ms = clock_ms;
    }
    cache_rest(self->cache);
    return earliest_ms;
}

void stage_state_free(stage_state *self) {
    if (self == nullptr) return;
    for (size_t i = 0; i < self->keyspace_count; i++) timeline_free(&self->timelines[i]);
    for (sweep_stack *stack = self->levels; stack < self->levels + self->level_count; stack++) {
        for (size_t i = 0; i < stack->capacity; i++) buffer_free(&stack->sweeps[i].cause.tail);
        free(stack->sweeps);
    }
    cache_free(self->cache);
    free(self->timelines);
    free(self->levels);
    buffer_free(&self->row_key);
    buffer_free(&self->row_bytes);
    buffer_free(&self->fired);
    free(self);
}

void stage_name_row(stage *self, const char *key, size_t length, double due, const char *suffix,
                    size_t suffix_length) {
    timed_key_write(&self->state->row_key,
                    &(timed_key){(int64_t)due, key, length, suffix, suffix_length});
}

static const char *key_or_named(const stage *self, const char *key, size_t *length) {
    if (key != nullptr) return key;
    *length = self->state->row_key.length;
    return self->state->row_key.data;
}

bool stage_load(stage *self, uint32_t space, const char *key, size_t length) {
    size_t row_length;
    key = key_or_named(self, key, &length);
    const char *row = cache_get(self->state->cache, space, key, length, &row_length);
    if (row != nullptr) value_open_row(&self->values, row, row_length, &self->header);
    return row != nullptr;
}

// A timer's own sweep comes to the later rows of its keyspace by itself.
static void note_if_overdue(stage *self, uint32_t space, const char *key) {
    bool is_ahead_of_sweep = self->entry < 0 && (int64_t)space == -1 - (int64_t)self->entry;
    self->state->has_overdue |=
        timed_key_due(key) <= self->state->timelines[space].due_ms && !is_ahead_of_sweep;
}

static void write_lineage(stage *self, buffer *row) {
    value_reader lineage = stage_read_lineage(self, self->context.lineage);
    if (lineage.at == lineage.end) return;
    varint_write(row, ROW_HAS_LINEAGE);
    varint_write(row, (uint64_t)(lineage.end - lineage.at));
    buffer_append(row, lineage.at, (size_t)(lineage.end - lineage.at));
}

encode_result stage_store(stage *self, uint32_t space, const char *key, size_t length, double time,
                          double stamp) {
    enum { MAX_ROW_BYTES = 256 * 1024 * 1024 };
    stage_state *state = self->state;
    buffer *row = &state->row_bytes;
    buffer_reset(row, TASK_PAUSE_BYTES);
    if (self->context.lineage != LINEAGE_NONE && state->plans[space].keeps_lineage) {
        write_lineage(self, row);
    }
    varint_write(row, (uint64_t)state->plans[space].version);
    varint_write_signed(row, (int64_t)time);
    varint_write_signed(row, (int64_t)stamp);
    if (!encode_value(self->encoder, row, encoder_begin(self->encoder, row, true), 0))
        return ENCODE_FAILED;
    if (row->length > MAX_ROW_BYTES) {
        encoder_fail(self->encoder, "one key's state is over 256 MiB");
        return ENCODE_FAILED;
    }
    key = key_or_named(self, key, &length);
    self->row_changed = cache_put(state->cache, space, key, length, row->data, row->length);
    if (state->plans[space].timed) note_if_overdue(self, space, key);
    return ENCODE_DONE;
}

bool stage_erase(stage *self, uint32_t space, const char *key, size_t length) {
    key = key_or_named(self, key, &length);
    return cache_put(self->state->cache, space, key, length, nullptr, 0);
}

double stage_due_through(stage *self, uint32_t space) {
    return (double)self->state->timelines[space].due_ms;
}

double stage_late_through(stage *self, uint32_t space) {
    const timeline *line = &self->state->timelines[space];
    bool is_live = self->context.is_stamped && !self->task->news->is_replay;
    return (double)(is_live ? timeline_late_through(line) : line->due_ms);
}
