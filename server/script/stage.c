// Stretches and units, and the records of level 0.
#include <stdlib.h>

#include "base/memory.h"
#include "codec/json_row.h"
#include "script/stage_parts.h"

void stage_init(stage *self) {
    *self = (stage){.scanner = json_scanner_new()};
}

void stage_count_nodes(stage *self, size_t count) {
    if (self->counts == nullptr) self->counts = memory_apart(count + 1, sizeof *self->counts);
}

void stage_free(stage *self) {
    free(self->counts);
    for (size_t i = 0; i < self->habit_capacity; i++) free(self->habits[i]);
    free(self->habits);
    json_scanner_free(self->scanner);
    cells_free(&self->row);
    notes_free(&self->proposals);
    buffer_free(&self->position.tail);
    buffer_free(&self->stretch_place.tail);
    buffer_free(&self->held);
    buffer_free(&self->tick_times);
    buffer_free(&self->retry);
    buffer_free(&self->lineages);
    buffer_free(&self->own_lineage);
    buffer_free(&self->merged_lineage);
    buffer_free(&self->wrapping);
}

static int32_t first_large_keyspace(const stage_state *state, uint32_t level) {
    for (uint32_t i = 0; i < state->keyspace_count; i++) {
        if (state->plans[i].level == level && cache_is_large(state->cache, i)) return (int32_t)i;
    }
    return -1;
}

void stage_begin(stage *self, task *work) {
    self->task = work;
    self->is_under_way = self->is_retrying = false;
    self->careful_start = self->careful_end = 0;
    self->tick_times.length = 0;
    work->state = TASK_RUNNING;
    output_tidy(&work->output);
    if (work->level == 0) return;
    sweep_stack *stack = &self->state->levels[work->level];
    stack->first_large = first_large_keyspace(self->state, work->level);
    if (!work->has_begun && stack->has_timers) {
        place_set(&self->position, (position){});
        sweep_start(self)->kind = SWEEP_NEWS;
    }
    work->has_begun = true;
}

static stage_mark mark_now(const stage *self) {
    size_t undo = self->state != nullptr ? cache_mark(self->state->cache) : 0;
    return (stage_mark){self->task->output.next_serial, (uint32_t)undo};
}

void stage_keep(stage *self) {
    self->mark = mark_now(self);
}

void stage_roll_back(stage *self, stage_mark mark) {
    output_drop_from(&self->task->output, mark.serial);
    stage_settle_columns(self, mark.serial, false);
    if (self->state != nullptr) cache_rollback(self->state->cache, mark.undo);
    self->tick_times.length = 0;
}

// From here on, the units taken so far cannot be taken back.
static inline void settle(stage *self) {
    task *work = self->task;
    if (!self->is_under_way || work->state == TASK_NEEDS_TURN) return;
    self->is_under_way = self->is_retrying = false;
    self->lineages.length = 0;
    document_clear(self->document);
    if (self->proposals.packed.length > 0) stage_settle_columns(self, UINT32_MAX, true);
    if (self->state == nullptr) return;
    work->has_turn = false;
    if (work->level == 0) return;
    cache_settle(self->state->cache);
    self->progress++;
    if (cache_failure(self->state->cache) != nullptr) work->state = TASK_HALTED;
}

bool stage_between_units(stage *self) {
    if (!self->holding) settle(self);
    return self->task->state == TASK_RUNNING;
}

bool stage_begin_unit(stage *self) {
    task *work = self->task;
    self->ordinal = 0;
    self->progress++;
    self->unit = work->next;
    self->first_held = (int32_t)self->held.length;
    self->record = (int32_t)record_of_head(self->position.head);
    self->mark = mark_now(self);
    if (self->is_under_way) return true;
    if (work->output.bytes > TASK_PAUSE_BYTES) {
        work->state = TASK_PAUSED;
        place_set(&work->stopped_at, position_of(&self->position));
        return false;
    }
    self->is_under_way = true;
    self->stretch_mark = self->mark;
    self->stretch_start = work->next;
    if (self->state != nullptr) place_set(&self->stretch_place, position_of(&self->position));
    return true;
}

bool stage_open_stretch(stage *self, uint32_t count, bool holding) {
    task *work = self->task;
    settle(self);
    uint32_t left = work->count - work->next;
    if (work->next < self->careful_start) {
        left = self->careful_start - work->next;
    } else if (work->next < self->careful_end) {
        count = 1;
    }
    self->stretch_end = work->next + (count < left ? count : left);
    self->holding = holding;
    self->held.length = 0;
    return work->state == TASK_RUNNING;
}

void stage_rewind(stage *self) {
    stage_roll_back(self, self->stretch_mark);
    self->task->next = self->stretch_start;
    task_state state = self->task->state;
    if (state != TASK_NEEDS_TURN && state != TASK_ABANDONED) self->task->state = TASK_RUNNING;
}

bool stage_recover(stage *self) {
    if (!self->is_under_way) return false;
    bool is_alone = !self->holding || self->task->next - self->stretch_start <= 1;
    // A second overrun before the suspect shows that it may not have been to blame.
    bool has_suspect = self->runs_one_unit && self->stretch_start >= self->careful_start;
    if (!is_alone) {
        self->careful_start = has_suspect ? self->unit : self->stretch_start;
        self->careful_end = has_suspect ? self->unit + 1 : self->task->next;
    }
    self->runs_one_unit = false;
    if (self->state != nullptr) self->state->has_overdue = false;
    stage_rewind(self);
    self->is_under_way = false;
    return is_alone;
}

void stage_ask_for_turn(stage *self) {
    if (self->task->state == TASK_ABANDONED) return;
    self->task->state = TASK_NEEDS_TURN;
    place_set(&self->task->stopped_at, position_of(&self->stretch_place));
}

bool stage_end(stage *self, error *err) {
    if (self->task->state == TASK_NEEDS_TURN) {
        stage_rewind(self);
        document_clear(self->document);
        self->state->has_overdue = false;
    }
    output_tidy(&self->task->output);
    if (self->state == nullptr) return true;
    cache_rest(self->state->cache);
    const error *cause = cache_failure(self->state->cache);
    if (cause != nullptr) *err = *cause;
    return cause == nullptr;
}

outlet_item *stage_emit(stage *self, outlet *to, size_t start) {
    size_t tail_start = to->tails.length;
    uint64_t head = self->position.head;
    if (self->is_nested) {
        buffer_append(&to->tails, self->position.tail.data, self->position.tail.length);
        tail_add_ordinal(&to->tails, self->ordinal++);
    } else {
        head += ++self->ordinal;
    }
    to->disordered |= self->holding;
    self->progress++;
    return output_add(&self->task->output, to, start, head, tail_start);
}

static uint32_t decode(stage *self, const char *bytes, const record *one) {
    const batch *input = self->task->input;
    json_document *json = &self->document->json;
    if (input->format == FORMAT_JSONL) {
        json->text = input->data.data;
        return json_parse(json, self->scanner, one->start, one->length, &self->problem);
    }
    if (input->format == FORMAT_JSON) {
        return json_parse_copy(json, self->scanner, bytes, one->length, &self->problem);
    }
    if (!csv_split(&self->row, bytes, one->length, input->delimiter, &self->problem)) return 0;
    return json_add_row(json, &self->row, &input->columns, &self->problem);
}

static inline const record *take_record(stage *self) {
    task *work = self->task;
    if (!stage_between_units(self)) return nullptr;
    if (work->next == self->stretch_end) {
        if (work->next == work->count) work->state = TASK_CAUGHT_UP;
        return nullptr;
    }
    self->position.head = head_of_record(work->next);
    self->position.tail.length = 0;
    self->is_nested = false;
    if (!stage_begin_unit(self)) return nullptr;
    double now = (double)work->news->now_ms;
    self->context = (event_context){.time = now, .source_time = now, .has_origin = true};
    return &work->input->records[work->next++];
}

// Returns whether the record is a tombstone.
static bool open_envelope(stage *self, const record *one) {
    const envelope *facts = &self->envelope;
    batch_envelope(self->task->input, one, &self->envelope);
    if (facts->has_time) self->context.time = (double)facts->time_ms;
    if (facts->source_ms != 0) self->context.source_time = (double)facts->source_ms;
    self->context.lineage = LINEAGE_OWN;
    return facts->is_tombstone;
}

static inline found read_record(stage *self, const record *one, bool as_bytes) {
    const batch *input = self->task->input;
    document *value = self->document;
    if (one->problem != 0) {
        error_set(&self->problem, "%s", input->problems.data + one->problem - 1);
        return FOUND_NOTHING;
    }
    if (one->envelope != 0 && open_envelope(self, one)) return (found)FOUND_TOMBSTONE;
    if (input->format == FORMAT_AUTO) {
        value->number = (double)one->offset;
        return FOUND_NUMBER;
    }
    if (as_bytes || input->format == FORMAT_LINES || input->format == FORMAT_BYTES) {
        value->text = input->data.data + one->start;
        value->length = (int32_t)one->length;
        return FOUND_STRING;
    }
    uint32_t root = decode(self, input->data.data + one->start, one);
    return root != 0 ? document_read(value, root) : FOUND_NOTHING;
}

found stage_next_record(stage *self, bool as_bytes) {
    for (const record *one; (one = take_record(self)) != nullptr;) {
        if (one->problem == RECORD_IS_MESSAGE) {
            stage_send_record(self, one);
            continue;
        }
        found kind = read_record(self, one, as_bytes);
        if (kind != FOUND_NOTHING) return kind;
        stage_fail(self, one->problem != 0 ? "read" : "decode", "", 0, self->problem.message,
                   nullptr, 0, nullptr, 0, false);
    }
    return FOUND_NOTHING;
}

found stage_try_record(stage *self, bool as_bytes) {
    self->progress++;
    document_clear(self->document);
    return read_record(self, &self->task->input->records[self->task->next], as_bytes);
}
