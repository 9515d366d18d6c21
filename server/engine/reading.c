// Picks a source, reads a batch from it, and numbers it as a job.
#include "base/clock.h"
#include "base/fault.h"
#include "engine/pipeline.h"

bool awaits_table(const pipeline *self, const port *source) {
    const bool *awaits = source->endpoint->awaits;
    for (size_t i = 0; awaits != nullptr && i < self->plan->source_count; i++) {
        if (awaits[i] && !self->sources[i].has_caught_up) return true;
    }
    return false;
}

static bool may_read(const pipeline *self, const port *source) {
    return source->ready && (self->interrupted ? source->winds_down : !awaits_table(self, source));
}

// A finite run reads its sources one after another, so that merged output has one order.
static port *next_source(pipeline *self) {
    size_t count = self->plan->source_count;
    size_t first = self->settings->follow ? self->next_source : 0;
    for (size_t i = first; i < first + count; i++) {
        const port *source = &self->sources[i % count];
        if (!self->settings->follow && source->is_behind && !source->ready) return nullptr;
        if (!may_read(self, source)) continue;
        self->next_source = (i + 1) % count;
        return &self->sources[i % count];
    }
    return nullptr;
}

// The job that this worker had last, if it is spare: its memory is in this core's cache.
static job *take_spare_job(worker *self) {
    pipeline *owner = self->owner;
    job **last = &owner->spare_jobs[--owner->spare_count];
    job **own = last;
    while (own > owner->spare_jobs && (*own)->reader != self->index) own--;
    job *taken = (*own)->reader == self->index ? *own : *last;
    if (taken == *own) *own = *last;
    taken->reader = self->index;
    return taken;
}

static input_end end_so_far(const pipeline *self) {
    if (self->replay.phase == REPLAY_READING) return INPUT_GOES_ON;
    for (size_t i = 0; i < self->plan->source_count; i++) {
        if (self->sources[i].last_result != READ_END) return INPUT_GOES_ON;
    }
    return self->sources[0].link->host.final ? INPUT_ENDS : INPUT_PAUSES;
}

// Without the lock. Returns whether the job has anything to do.
static bool fill_job(pipeline *self, job *one, port *source) {
    batch_clear(&one->input);
    one->source = source;
    error err;
    if (one->news.is_replay && !replay_fill(self, one, &err)) {
        pipeline_fail(self, PHASE_STOPPING, &err);
        return false;
    }
    if (source != nullptr) {
        source->last_result =
            source->endpoint->connector->source->read(source->connector, &one->input, &err);
        if (source->last_result == READ_FAILED) pipeline_fail(self, PHASE_STOPPING, &err);
        if (source->last_result == READ_END && source->endpoint->connector->source->is_endless) {
            return false;
        }
        // A source's end may let time move on.
        if (source->last_result != READ_BATCH &&
            !(source->last_result == READ_END && self->plan->has_timers)) {
            return false;
        }
    }
    partitions_tell(self, one, end_so_far(self));
    job_begin(one);
    fault_pass(FAULT_BATCH_READ);
    return true;
}

// Its input has not ended, so time stays where it is.
static void note_wound_down(pipeline *self, port *source) {
    source->last_result = READ_WAIT;
    source->winds_down = source->ready = false;
    for (size_t i = 0; i < self->plan->source_count; i++) {
        if (self->sources[i].winds_down) return;
    }
    if (self->phase == PHASE_RUNNING) self->phase = PHASE_STOPPING;
}

static void note_result(pipeline *self, port *source) {
    if (source->winds_down && source->last_result == READ_END) note_wound_down(self, source);
    read_result result = source->last_result;
    source->ended = result == READ_END;
    source->is_behind = result == READ_BEHIND;
    // A source that woke itself while it was read has more to give.
    source->has_caught_up |=
        source->ended || (result == READ_WAIT && self->settings->follow && !source->ready);
    source->ready = !source->ended && (source->ready || result == READ_BATCH);
}

bool try_to_read(worker *self) {
    pipeline *owner = self->owner;
    if (owner->phase != PHASE_RUNNING || owner->reading || owner->spare_count == 0 ||
        owner->commit_soon || self->has_unfinished_read ||
        !pace_allows_read(&owner->pace, owner->plan) ||
        (outboxes_are_full(owner) && !owner->interrupted)) {
        return false;
    }
    // Dead letters are older than any input, so they go first; live input gets every other turn.
    bool may_replay = replay_may_read(owner);
    bool replay_is_next = may_replay && (!owner->settings->follow || owner->next_number % 2 == 0);
    port *source = replay_is_next ? nullptr : next_source(owner);
    if (source == nullptr && !may_replay && !owner->pulse_due) return false;
    if (source == nullptr) owner->pulse_due = false;
    if (source != nullptr) {
        source->ready = false;
        source->reader = self;
    }
    job *one = take_spare_job(self);
    one->news.is_replay = may_replay && source == nullptr;
    one->input.wanted = pace_batch_size(&owner->pace, owner->plan, owner->shape.worker_count);
    owner->reading = true;
    owner->read_began_ms = clock_steady_ms();
    pthread_mutex_unlock(&owner->lock);
    bool is_filled = fill_job(owner, one, source);
    pthread_mutex_lock(&owner->lock);
    owner->reading = false;
    if (source != nullptr) note_result(owner, source);
    if (end_so_far(owner) != INPUT_GOES_ON && owner->phase == PHASE_RUNNING)
        owner->phase = PHASE_STOPPING;
    if (is_filled) {
        one->number = owner->next_number++;
        one->is_open = true;
        owner->window[one->number % owner->window_size] = one;
        one->read_ms = owner->last_read_ms = clock_steady_ms();
        pace_note_read(&owner->pace, one);
        self->has_unfinished_read = true;
    } else {
        owner->spare_jobs[owner->spare_count++] = one;
    }
    // Whoever wakes for a batch wakes the next; every worker has to learn of an end.
    bool goes_on = is_filled && owner->phase == PHASE_RUNNING;
    (goes_on ? pthread_cond_signal : pthread_cond_broadcast)(&owner->work_changed);
    tell_committer(owner);
    return true;
}
