// Messages between levels: sending them, and taking them in turn with the timers that come due.
#include "base/memory.h"
#include "base/prefetch.h"
#include "script/inspect.h"
#include "script/stage_parts.h"
#include "state/key.h"

static outlet *outlet_to(const stage *self, uint32_t level) {
    output *made = &self->task->output;
    return &made->outlets[level_outlet(made, level)];
}

void stage_write_lineage(stage *self, buffer *out) {
    value_reader lineage = stage_read_lineage(self, self->context.lineage);
    varint_write(out, (uint64_t)(lineage.end - lineage.at));
    buffer_append(out, lineage.at, (size_t)(lineage.end - lineage.at));
}

static void read_lineage(stage *self) {
    uint32_t length = (uint32_t)varint_read(&self->values);
    self->context.lineage =
        stage_keep_lineage(self, value_take_bytes(&self->values, length), length);
    self->unit_values = self->values;
}

static excerpt_habit *habit_of(stage *self, int32_t step) {
    size_t known = self->habit_capacity;
    if ((size_t)step >= known) {
        self->habits = memory_grow(self->habits, &self->habit_capacity, (size_t)step + 1,
                                   sizeof(excerpt_habit *));
        while (known < self->habit_capacity) self->habits[known++] = nullptr;
    }
    if (self->habits[step] == nullptr) self->habits[step] = memory_zeroed(1, sizeof(excerpt_habit));
    return self->habits[step];
}

static void add_excerpt(stage *self, buffer *out, size_t message_start, int32_t step,
                        lua_value value) {
    size_t start = out->length;
    table_shape shape;
    if (start - message_start < sizeof(message) + LEAST_EXCERPTED_BYTES ||
        tag_of(value) != TAG_TABLE ||
        !inspect_is_untouched(self->encoder, object_of(value), &shape)) {
        return;
    }
    excerpt_write(out, habit_of(self, step), &shape.source->json, shape.node);
    uint16_t length = (uint16_t)(out->length - start);
    memcpy(out->data + message_start + offsetof(message, excerpt_length), &length, sizeof length);
}

// The first value is a VALUE_JSON, which value_next now leaves unparsed.
static void offer_excerpt(stage *self, uint16_t excerpt_length) {
    unparsed_object *object = &self->document->unparsed;
    *object = (unparsed_object){.text = self->values.at + 1 + sizeof object->length,
                                .members = self->values.end,
                                .members_end = self->values.end + excerpt_length,
                                .habit = habit_of(self, self->step),
                                .scanner = self->scanner};
    memcpy(&object->length, self->values.at + 1, sizeof object->length);
    self->skips_text = object->habit->waste == 0;
}

encode_result stage_send(stage *self, uint32_t level, int32_t entry, const char *key,
                         size_t length) {
    encoder *coder = self->encoder;
    outlet *to = outlet_to(self, level);
    size_t start = to->data.length;
    lua_value value = encoder_begin(coder, &to->data, true);
    lua_value companion = table_item(coder->anchor, 0);
    message sent = {self->context, entry, key != nullptr ? (int32_t)length : -1,
                    companion != LUA_NIL_VALUE};
    buffer_append(&to->data, &sent, sizeof sent);
    if (key != nullptr) buffer_append(&to->data, key, length);
    if (self->context.lineage >= LINEAGE_KEPT) stage_write_lineage(self, &to->data);
    if (encode_value(coder, &to->data, value, 0) &&
        (!sent.has_companion || encode_value(coder, &to->data, companion, 0)) &&
        encoder_check_outlet(coder, &to->data)) {
        add_excerpt(self, &to->data, start, entry, value);
        stage_emit(self, to, start)->target = key_hash(key != nullptr ? key : "", length);
    } else {
        to->data.length = start;
    }
    return coder->result;
}

void stage_send_record(stage *self, const record *one) {
    const char *bytes = self->task->input->data.data + one->start;
    uint32_t level;
    message sent;
    memcpy(&level, bytes, sizeof level);
    memcpy(&sent, bytes + sizeof level, sizeof sent);
    outlet *to = outlet_to(self, level);
    size_t start = to->data.length;
    buffer_append(&to->data, bytes + sizeof level, one->length - sizeof level);
    stage_emit(self, to, start)->target = key_hash(
        bytes + sizeof level + sizeof sent, sent.key_length > 0 ? (size_t)sent.key_length : 0);
}

// Values that are held go on out of order, so each of their times has to be told.
bool stage_is_new_time(stage *self, int32_t step, double time) {
    buffer *times = &self->tick_times;
    size_t at = (size_t)step * sizeof time;
    double told = -__builtin_inf();
    while (times->length <= at) buffer_append(times, &told, sizeof told);
    memcpy(&told, times->data + at, sizeof told);
    if (time > told) memcpy(times->data + at, &time, sizeof time);
    return time > told || self->holding;
}

void stage_send_tick(stage *self, uint32_t level, int32_t step, double time) {
    outlet *to = outlet_to(self, level);
    size_t start = to->data.length;
    message sent = {.context.time = time, .entry = step};
    buffer_append(&to->data, &sent, sizeof sent);
    stage_emit(self, to, start)->target = TO_EVERY_WORKER;
}

static void open_message(stage *self, item_ref item, const message *got) {
    const char *rest = item_data(item) + sizeof *got;
    self->context = got->context;
    self->entry = got->entry;
    self->step = got->entry & (ENTRIES_PER_ROLE - 1);
    self->has_companion = got->has_companion;
    self->key = got->key_length >= 0 ? rest : nullptr;
    self->key_length = got->key_length >= 0 ? got->key_length : 0;
    self->values.at = self->unit_values.at = rest + self->key_length;
    self->values.end = self->unit_values.end =
        item_data(item) + item.from->lengths[item.index] - got->excerpt_length;
    self->values.damaged = self->unit_values.damaged = false;
    if (got->context.lineage >= LINEAGE_KEPT) read_lineage(self);
    self->skips_text = false;
    // Units that are held share the document, which has room for one such object.
    if (got->excerpt_length > 0 && !self->holding) offer_excerpt(self, got->excerpt_length);
}

void stage_open_message(stage *self, item_ref item) {
    message got;
    memcpy(&got, item_data(item), sizeof got);
    open_message(self, item, &got);
}

// A row that a unit stores may be due already. It then fires right after that unit.
static void sweep_for_overdue(stage *self) {
    sweep_stack *stack = &self->state->levels[self->task->level];
    self->state->has_overdue = false;
    if (self->entry < 0) {
        stack->sweeps[stack->count - 1].again = true;
    } else {
        sweep_start(self)->kind = SWEEP_OVERDUE;
    }
}

// Each step of the way to a key's rows would miss the cache, so each is taken some messages early.
static void look_ahead(const stage *self, int32_t space) {
    enum { ROW_AHEAD = 2, SLOT_AHEAD = 4, MESSAGE_AHEAD = 6, ITEM_AHEAD = 10, EDGE_BYTES = 64 };
    const task *work = self->task;
    if (work->next + ITEM_AHEAD >= work->count) return;
    const item_ref *next = &work->inbox[work->next];
    __builtin_prefetch(&next[ITEM_AHEAD].from->items[next[ITEM_AHEAD].index]);
    __builtin_prefetch(&next[ITEM_AHEAD].from->lengths[next[ITEM_AHEAD].index]);
    item_ref ahead = next[MESSAGE_AHEAD];
    size_t length = ahead.from->lengths[ahead.index];
    size_t edge = self->skips_text && length > 2 * EDGE_BYTES ? EDGE_BYTES : 0;
    prefetch_to_read(item_data(ahead), edge > 0 ? edge : length);
    if (edge > 0) prefetch_to_read(item_data(ahead) + length - edge / 2, edge / 2);
    __builtin_prefetch(ahead.from->tails.data + ahead.from->items[ahead.index].tail_start);
    if (space < 0) return;
    const state_cache *cache = self->state->cache;
    cache_expect(cache, (uint32_t)space,
                 next[SLOT_AHEAD].from->items[next[SLOT_AHEAD].index].target, false);
    cache_expect(cache, (uint32_t)space, next[ROW_AHEAD].from->items[next[ROW_AHEAD].index].target,
                 true);
}

bool stage_next_unit(stage *self) {
    task *work = self->task;
    const sweep_stack *stack = &self->state->levels[work->level];
    if (self->state->has_overdue && work->state != TASK_NEEDS_TURN) sweep_for_overdue(self);
    self->is_nested = true;
    while (stage_between_units(self)) {
        bool has_message = work->next < work->count;
        position next =
            has_message ? item_position(work->inbox[work->next]) : position_of(work->frontier);
        if (stack->count > 0 && sweep_fire(self, next)) return true;
        if (work->state == TASK_RUNNING && !has_message) work->state = TASK_CAUGHT_UP;
        if (work->state != TASK_RUNNING || work->next == self->stretch_end) break;
        item_ref item = work->inbox[work->next];
        look_ahead(self, stack->first_large);
        message got;
        memcpy(&got, item_data(item), sizeof got);
        place_set(&self->position, next);
        if (item.from->items[item.index].target == TO_EVERY_WORKER) {
            sweep *started = sweep_start(self);
            started->kind = SWEEP_TICK;
            started->step = got.entry;
            started->time_ms = (int64_t)got.context.time;
            work->next++;
        } else if (stage_begin_unit(self)) {
            open_message(self, item, &got);
            work->next++;
            return true;
        }
    }
    return false;
}
