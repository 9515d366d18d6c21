#include "base/fault.h"
#include "base/log.h"
#include "engine/pipeline.h"

static job *oldest_job(const pipeline *self) {
    if (self->next_to_deliver == self->next_number) return NULL;
    return self->window[self->next_to_deliver % self->window_size];
}

// The committer goes first, except in the middle of a batch, where it has to wait anyway.
static bool turn_is_free(const pipeline *self) {
    return !self->turn_taken && (!self->committer_waits || self->mid_batch);
}

bool pipeline_is_drained(const pipeline *self) {
    for (size_t i = 0; i < self->plan->source_count; i++) {
        if (self->sources[i].ready) return false;
    }
    return !self->reading && oldest_job(self) == NULL;
}

static void tell_committer(pipeline *self) {
    if (self->committer_waits || self->commit_soon || pipeline_is_drained(self)) {
        pthread_cond_signal(&self->commit_changed);
    }
}

// With the lock, which it drops meanwhile.
static bool take_turn_to_deliver(pipeline *self, job *one) {
    static const size_t COMMIT_AT_BYTES = (size_t)4 * 1024 * 1024;
    self->turn_taken = true;
    pthread_mutex_unlock(&self->lock);
    bool delivered = deliver(self, one);
    bool piled_up = self->dead_letters.length > COMMIT_AT_BYTES;
    pthread_mutex_lock(&self->lock);
    self->turn_taken = false;
    self->commit_soon |= piled_up;
    if (delivered) {
        self->uncommitted = true;
        self->mid_batch = !one->done;
    }
    if (delivered && one->done) {
        self->next_to_deliver++;
        self->spare_jobs[self->spare_count++] = one;
    }
    pthread_cond_broadcast(&self->work_changed);
    tell_committer(self);
    return delivered;
}

static bool try_to_deliver(pipeline *self) {
    job *oldest = oldest_job(self);
    if (oldest == NULL || !oldest->done || !turn_is_free(self)) return false;
    take_turn_to_deliver(self, oldest);
    return true;
}

// With the lock. Delivers the jobs before this worker's if nobody else is free to.
static bool wait_until_oldest(worker *self) {
    pipeline *owner = self->owner;
    while (owner->phase < PHASE_HALTED &&
           (oldest_job(owner) != self->job || !turn_is_free(owner))) {
        if (!try_to_deliver(owner)) pthread_cond_wait(&owner->work_changed, &owner->lock);
    }
    return owner->phase < PHASE_HALTED;
}

static bool await_turn(stage_host *host) {
    worker *self = (worker *)host;
    pthread_mutex_lock(&self->owner->lock);
    bool oldest = wait_until_oldest(self);
    pthread_mutex_unlock(&self->owner->lock);
    return oldest;
}

static void finish_output(worker *self, uint32_t end_record) {
    self->job->end_record = end_record;
    output_sort(&self->job->output);
    dead_letters_describe(self->job, &self->input, self->owner->store != NULL);
}

static bool deliver_early(stage_host *host, uint32_t end) {
    worker *self = (worker *)host;
    finish_output(self, end);
    pthread_mutex_lock(&self->owner->lock);
    bool delivered = wait_until_oldest(self) && take_turn_to_deliver(self->owner, self->job);
    pthread_mutex_unlock(&self->owner->lock);
    return delivered;
}

// A finite run reads its sources one after another, so that merged output has one order.
static port *next_ready_source(pipeline *self) {
    size_t count = self->plan->source_count;
    size_t first = self->settings->follow ? self->next_source : 0;
    for (size_t i = first; i < first + count; i++) {
        if (!self->sources[i % count].ready) continue;
        self->next_source = (i + 1) % count;
        return &self->sources[i % count];
    }
    return NULL;
}

static void note_source_end(pipeline *self, port *source) {
    source->ended = true;
    source->ready = false;
    for (size_t i = 0; i < self->plan->source_count; i++) {
        if (!self->sources[i].ended) return;
    }
    if (self->phase == PHASE_RUNNING) self->phase = PHASE_STOPPING;
}

// With the lock, which it drops meanwhile. Returns whether the worker now has a job.
static bool read_batch(worker *self, port *source) {
    pipeline *owner = self->owner;
    error err;
    owner->reading = true;
    source->ready = false;
    pthread_mutex_unlock(&owner->lock);
    batch_clear(&self->input);
    read_result result =
        source->endpoint->connector->source->read(source->connector, &self->input, &err);
    if (result == READ_FAILED) pipeline_fail(owner, PHASE_STOPPING, &err);
    pthread_mutex_lock(&owner->lock);
    owner->reading = false;
    if (result == READ_END) note_source_end(owner, source);
    if (result == READ_BATCH) {
        source->ready = true;
        self->job = owner->spare_jobs[--owner->spare_count];
        self->job->number = owner->next_number++;
        self->job->done = false;
        owner->window[self->job->number % owner->window_size] = self->job;
    }
    // Whoever wakes for a batch wakes the next; every worker has to learn of an end.
    (result == READ_BATCH ? pthread_cond_signal : pthread_cond_broadcast)(&owner->work_changed);
    tell_committer(owner);
    return result == READ_BATCH;
}

static void run_job(worker *self, port *source) {
    job *one = self->job;
    error err;
    fault_pass(FAULT_BATCH_READ);
    one->source = source;
    one->first_record = 0;
    notes_clear(&one->position);
    notes_merge(&one->position, &self->input.position);
    stage_begin(&self->program->stage, &self->input, &one->output);
    if (program_run(self->program, (size_t)(source - self->owner->sources), &err)) {
        finish_output(self, (uint32_t)self->input.count);
    } else {
        error_wrap(&err, "%s", self->owner->script->path);
        pipeline_fail(self->owner, PHASE_BROKEN, &err);
    }
}

static bool try_to_work(worker *self) {
    pipeline *owner = self->owner;
    if (owner->phase != PHASE_RUNNING || owner->reading || owner->spare_count == 0 ||
        owner->commit_soon) {
        return false;
    }
    port *source = next_ready_source(owner);
    if (source == NULL) return false;
    if (!read_batch(self, source)) return true;
    pthread_mutex_unlock(&owner->lock);
    run_job(self, source);
    pthread_mutex_lock(&owner->lock);
    self->job->done = true;
    return true;
}

static bool load_program(worker *self) {
    pipeline *owner = self->owner;
    error err;
    log_mute(true);
    self->program = program_load(owner->script, &err);
    log_mute(false);
    if (self->program != NULL) {
        if (strcmp(self->program->plan.graph, owner->plan->graph) == 0) return true;
        error_set(&err,
                  "%s builds another graph each time it runs; every worker must get the same one",
                  owner->script->path);
    }
    pipeline_fail(owner, PHASE_STOPPING, &err);
    return false;
}

static bool has_work_left(const pipeline *self) {
    return self->phase == PHASE_RUNNING ||
           (self->phase == PHASE_STOPPING && (self->reading || oldest_job(self) != NULL));
}

void *worker_main(void *argument) {
    worker *self = argument;
    pipeline *owner = self->owner;
    bool loaded = self->program != NULL || load_program(self);
    if (loaded) {
        self->host = (stage_host){await_turn, deliver_early};
        self->program->stage.host = &self->host;
        self->program->stage.forms = owner->forms;
        self->program->stage.max_failures = owner->plan->max_failures;
    }
    pthread_mutex_lock(&owner->lock);
    while (loaded && has_work_left(owner)) {
        if (try_to_deliver(owner) || try_to_work(self)) continue;
        pthread_cond_wait(&owner->work_changed, &owner->lock);
    }
    owner->working_count--;
    pthread_cond_broadcast(&owner->work_changed);
    pthread_cond_signal(&owner->commit_changed);
    pthread_mutex_unlock(&owner->lock);
    return NULL;
}
