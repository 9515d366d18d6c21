#include "engine/job.h"

#include <stdlib.h>

#include "base/memory.h"
#include "state/key.h"

static const position END = {.head = HEAD_END};

// Also the number of parts in the levels before this one.
static size_t first_part(const job *self, size_t level) {
    return level == 0 ? 0 : 1 + (level - 1) * self->shape->worker_count;
}

static size_t part_count(const job *self) {
    return first_part(self, self->shape->level_count);
}

void job_init(job *self, const job_shape *shape) {
    *self = (job){.shape = shape, .frontiers = memory_zeroed(shape->level_count, sizeof(place))};
    self->parts = memory_apart(part_count(self), sizeof(part));
    self->outputs = memory_zeroed(part_count(self), sizeof(output *));
    output_init(&self->merged, shape->sink_count, 1);
    for (size_t i = 0; i < part_count(self); i++) {
        task *work = &self->parts[i].task;
        work->level = i == 0 ? 0 : (uint32_t)(1 + (i - 1) / shape->worker_count);
        work->input = &self->input;
        work->news = &self->news;
        work->frontier = i == 0 ? nullptr : &self->frontiers[work->level - 1];
        output_init(&work->output, shape->sink_count, shape->level_count);
        self->outputs[i] = &work->output;
    }
}

void job_free(job *self) {
    for (part *one = self->parts; one < self->parts + part_count(self); one++) {
        output_free(&one->task.output);
        buffer_free(&one->task.stopped_at.tail);
        free(one->inbox);
    }
    for (size_t i = 0; i < self->shape->level_count; i++) buffer_free(&self->frontiers[i].tail);
    batch_free(&self->input);
    output_free(&self->merged);
    buffer_free(&self->reports);
    buffer_free(&self->dead_letters);
    buffer_free(&self->letter_ids);
    buffer_free(&self->letter_source);
    buffer_free(&self->sink_letters);
    free(self->news.changes);
    free(self->frontiers);
    free(self->outputs);
    free(self->parts);
}

void job_begin(job *self) {
    for (part *one = self->parts; one < self->parts + part_count(self); one++) {
        output_clear(&one->task.output);
        one->task.state = TASK_RUNNING;
        one->task.has_begun = one->task.has_turn = false;
    }
    self->parts[0].task.count = (uint32_t)self->input.count;
    self->parts[0].task.next = 0;
    self->parts[0].is_wanted = true;
    self->level = 0;
    self->running = 1;
    self->last_failed = NO_RECORD;
}

part *job_part(job *self, size_t worker) {
    if (self->level == self->shape->level_count) return nullptr;
    if (self->level == 0) return worker == self->reader ? self->parts : nullptr;
    return &self->parts[first_part(self, self->level) + worker];
}

static bool is_paused(const task *work) {
    return work->state == TASK_PAUSED || work->state == TASK_NEEDS_TURN;
}

bool part_is_over(const part *stopped) {
    const task *work = &stopped->task;
    return !is_paused(work) && (work->level == 0 || work->frontier->head == HEAD_END);
}

static void find_frontier(job *self) {
    position least = self->level == 0 ? END : position_of(&self->frontiers[self->level - 1]);
    for (size_t i = first_part(self, self->level); i < first_part(self, self->level + 1); i++) {
        const task *work = &self->parts[i].task;
        if (is_paused(work) && position_compare(position_of(&work->stopped_at), least) < 0) {
            least = position_of(&work->stopped_at);
        }
    }
    place_set(&self->frontiers[self->level], least);
}

static inline void add_to_inbox(part *to, item_ref item) {
    if (to->task.count == to->inbox_capacity) {
        to->inbox = memory_grow(to->inbox, &to->inbox_capacity, to->task.count + 1, sizeof item);
        to->task.inbox = to->inbox;
    }
    to->inbox[to->task.count++] = item;
}

static void deal(void *context, item_ref item) {
    job *self = context;
    part *parts = &self->parts[first_part(self, self->level)];
    uint32_t worker_count = (uint32_t)self->shape->worker_count;
    uint32_t hash = item.from->items[item.index].target;
    if (hash != TO_EVERY_WORKER) {
        add_to_inbox(&parts[key_owner(hash, worker_count)], item);
        return;
    }
    for (uint32_t i = 0; i < worker_count; i++) add_to_inbox(&parts[i], item);
}

static void open_level(job *self) {
    size_t first = first_part(self, self->level);
    self->running = self->shape->worker_count;
    for (part *one = &self->parts[first]; one < &self->parts[first + self->running]; one++) {
        one->task.count = one->task.next = 0;
        one->is_wanted = true;
    }
    output_take(self->outputs, first, level_outlet(self->outputs[0], self->level),
                position_of(&self->frontiers[self->level - 1]), deal, self);
}

typedef struct gathering {
    output *into;
    size_t outlet_index;
} gathering;

static void gather_item(void *context, item_ref item) {
    const gathering *target = context;
    output_add_copy(target->into, target->outlet_index, item);
}

static void gather_result(job *self) {
    const place *frontier = &self->frontiers[self->shape->level_count - 1];
    self->is_complete = frontier->head == HEAD_END;
    // With a single task there is nothing to merge, and nothing past its own frontier.
    self->result = part_count(self) == 1 ? self->outputs[0] : &self->merged;
    if (self->result != &self->merged) return;
    for (size_t i = 0; i <= failure_outlet(&self->merged); i++) {
        output_take(self->outputs, part_count(self), i, position_of(frontier), gather_item,
                    &(gathering){&self->merged, i});
    }
}

void job_advance(job *self) {
    find_frontier(self);
    if (++self->level < self->shape->level_count) {
        open_level(self);
    } else {
        gather_result(self);
    }
}

// The task at the frontier has had all its output passed on, so some task always goes on.
static bool may_go_on(task *work, position frontier) {
    if (!is_paused(work)) return false;
    bool is_first = position_compare(position_of(&work->stopped_at), frontier) == 0;
    work->has_turn = is_first;
    return is_first || (work->state == TASK_PAUSED &&
                        output_untaken_bytes(&work->output) < TASK_PAUSE_BYTES / 2);
}

void job_resume(job *self) {
    size_t deepest = part_count(self) - 1;
    while (!is_paused(&self->parts[deepest].task)) deepest--;
    self->level = self->parts[deepest].task.level;
    self->running = 0;
    for (size_t i = first_part(self, self->level); i < first_part(self, self->level + 1); i++) {
        part *one = &self->parts[i];
        one->is_wanted = may_go_on(&one->task, position_of(&self->frontiers[self->level]));
        self->running += one->is_wanted;
    }
}
