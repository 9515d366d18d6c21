// Events that are put aside within a stretch, and go on later.
#include "script/stage_parts.h"

// In `held`, the tail follows this.
typedef struct held_event {
    event_context context;
    value_reader unit_values;
    uint64_t head;
    size_t tail_length;
    uint32_t ordinal;
    uint32_t unit;
    bool is_nested;
} held_event;

int32_t stage_hold(stage *self) {
    const buffer *tail = &self->position.tail;
    held_event saved = {self->context,   self->unit_values, self->position.head, tail->length,
                        self->ordinal++, self->unit,        self->is_nested};
    size_t start = self->held.length;
    buffer_append(&self->held, &saved, sizeof saved);
    buffer_append(&self->held, tail->data, tail->length);
    return (int32_t)start;
}

void stage_resume(stage *self, int32_t held) {
    held_event saved;
    memcpy(&saved, self->held.data + held, sizeof saved);
    place_set(&self->position,
              (position){saved.head, self->held.data + held + sizeof saved, saved.tail_length});
    if (saved.is_nested) {
        tail_add_ordinal(&self->position.tail, saved.ordinal);
    } else {
        self->position.head += saved.ordinal + 1;
    }
    self->progress++;
    self->context = saved.context;
    self->unit_values = saved.unit_values;
    self->record = (int32_t)record_of_head(saved.head);
    self->unit = saved.unit;
    self->mark = self->stretch_mark;
    self->is_nested = true;
    self->ordinal = 0;
}

bool stage_take_back_unit(stage *self) {
    task *work = self->task;
    stage_roll_back(self, self->mark);
    if (work->level == 0) {
        place_set(&self->position, (position){head_of_record(self->unit)});
        self->is_nested = false;
        self->context.has_origin = true;
    } else {
        int32_t step = self->step;
        stage_open_message(self, work->inbox[self->unit]);
        place_set(&self->position, item_position(work->inbox[self->unit]));
        self->step = step;
    }
    self->ordinal = 0;
    output_drop_effects(&work->output, self->stretch_mark.serial, position_of(&self->position));
    stage_keep(self);
    return !stage_has_lost_proposer(self);
}

bool stage_may_wait(stage *self) {
    if (!self->host->may_wait(self->host)) self->task->state = TASK_ABANDONED;
    return self->task->state != TASK_ABANDONED;
}
