// Fires timers in position order: keyspace by keyspace, and within one by time and key. Messages
// from timers that fired at earlier levels fall in between, which is why a sweep can be left half
// done; so no step's time moves before all that the steps ahead of it emit for that time is in.
#include "base/memory.h"
#include "script/stage_parts.h"
#include "state/key.h"

enum { AFTER_ALL_KEYSPACES = 0xffff };

sweep *sweep_start(stage *self) {
    sweep_stack *stack = &self->state->levels[self->task->level];
    size_t known = stack->capacity;
    stack->sweeps = memory_grow(stack->sweeps, &stack->capacity, stack->count + 1, sizeof(sweep));
    while (known < stack->capacity) stack->sweeps[known++] = (sweep){};
    sweep *started = &stack->sweeps[stack->count++];
    *started = (sweep){.cause = started->cause};
    place_set(&started->cause, position_of(&self->position));
    return started;
}

static void advance(const stage *self, const sweep *pass, timeline *line) {
    if (pass->kind == SWEEP_NEWS) timeline_hear(line, self->task->news);
    if (pass->kind == SWEEP_TICK && line->plan->stamps != nullptr &&
        line->plan->stamps[pass->step]) {
        timeline_tick(line, pass->time_ms);
    }
}

static void move_to_keyspace(stage *self, const sweep *pass, uint32_t space) {
    place_set(&self->position, position_of(&pass->cause));
    tail_add_keyspace(&self->position.tail, space);
}

static bool can_reach(stage *self, const sweep *pass, uint32_t space, position bound) {
    if (pass->cause.head < bound.head) return true;
    move_to_keyspace(self, pass, space);
    return position_compare(position_of(&self->position), bound) < 0;
}

// The row is gone whatever becomes of its unit, or a failing timer would fire for ever.
static void open_timer(stage *self, uint32_t space, const state_row *row) {
    stage_state *state = self->state;
    state->fired.length = 0;
    buffer_append(&state->fired, row->key, (size_t)row->key_length + row->value_length);
    timed_key parts = timed_key_read(state->fired.data, row->key_length);
    value_open_row(&self->values, state->fired.data + row->key_length, row->value_length,
                   &self->header);
    cache_put(state->cache, space, state->fired.data, row->key_length, nullptr, 0);
    stage_keep(self);
    timeline *line = &state->timelines[space];
    if (line->plan->closes_for_good && parts.due_ms > line->lasting_ms)
        line->lasting_ms = parts.due_ms;
    self->unit_values = self->values;
    self->entry = -1 - (int32_t)space;
    self->due = (double)parts.due_ms;
    self->key = parts.key;
    self->key_length = (int32_t)parts.key_length;
    self->suffix = parts.suffix;
    self->suffix_length = (int32_t)parts.suffix_length;
    self->context = (event_context){.time = self->due, .source_time = self->header.stamp};
    if (self->header.lineage_length > 0) {
        self->context.lineage =
            stage_keep_lineage(self, self->header.lineage, self->header.lineage_length);
    }
    self->unit_header = self->header;
    self->unit_lineage = self->context.lineage;
}

typedef enum sweep_step { SWEEP_FIRED, SWEEP_WAITS, SWEEP_PASSED } sweep_step;

static sweep_step sweep_keyspace(stage *self, sweep *pass, position bound) {
    uint32_t space = pass->keyspace;
    timeline *line = &self->state->timelines[space];
    if (!pass->has_advanced) {
        if (!can_reach(self, pass, space, bound)) return SWEEP_WAITS;
        int64_t due_before_ms = line->due_ms;
        advance(self, pass, line);
        if (pass->kind == SWEEP_TICK && line->due_ms == due_before_ms) return SWEEP_PASSED;
        pass->has_advanced = true;
    }
    state_row row;
    if (!cache_first_due(self->state->cache, space, line->due_ms, &row)) return SWEEP_PASSED;
    move_to_keyspace(self, pass, space);
    tail_add_key(&self->position.tail, row.key, row.key_length);
    if (position_compare(position_of(&self->position), bound) >= 0 || !stage_begin_unit(self)) {
        return SWEEP_WAITS;
    }
    open_timer(self, space, &row);
    return SWEEP_FIRED;
}

bool sweep_fire(stage *self, position bound) {
    const stage_state *state = self->state;
    sweep_stack *stack = &state->levels[self->task->level];
    while (stack->count > 0) {
        sweep *pass = &stack->sweeps[stack->count - 1];
        for (; pass->keyspace < state->keyspace_count;
             pass->keyspace++, pass->has_advanced = false) {
            const keyspace_plan *planned = &state->plans[pass->keyspace];
            if (!planned->timed || planned->level != self->task->level) continue;
            sweep_step step = sweep_keyspace(self, pass, bound);
            if (step != SWEEP_PASSED) return step == SWEEP_FIRED;
        }
        if (pass->again) {
            tail_add_keyspace(&pass->cause.tail, AFTER_ALL_KEYSPACES);
            *pass = (sweep){.cause = pass->cause, .kind = SWEEP_OVERDUE};
        } else {
            stack->count--;
        }
    }
    return false;
}
