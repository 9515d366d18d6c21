#include "base/clock.h"
#include "base/log.h"
#include "client/caller.h"
#include "client/clients.h"
#include "engine/pipeline.h"

static job *oldest_job(const pipeline *self) {
    if (self->next_to_deliver == self->next_number) return nullptr;
    return self->window[self->next_to_deliver % self->window_size];
}

// The committer goes first, except in the middle of a batch, where it has to wait anyway.
static bool turn_is_free(const pipeline *self) {
    return !self->turn_taken && (!self->committer_waits || self->mid_batch);
}

bool pipeline_is_drained(const pipeline *self) {
    for (size_t i = 0; i < self->plan->source_count; i++) {
        if (self->sources[i].ready || self->sources[i].is_behind) return false;
    }
    return !self->reading && oldest_job(self) == nullptr && !replay_may_read(self);
}

void tell_committer(pipeline *self) {
    if (self->committer_waits || self->commit_soon || self->is_awaited ||
        (self->committer_rests && self->uncommitted) || pipeline_is_drained(self)) {
        pthread_cond_signal(&self->commit_changed);
    }
}

// With the lock. Without state a checkpoint holds nothing up, so one follows much output, and the
// last of a run has little left to sync.
static void note_output(pipeline *self, size_t bytes) {
    enum { COMMIT_AFTER_BYTES = 32 * 1024 * 1024 };
    self->uncommitted_bytes += bytes;
    self->is_awaited |= self->uncommitted_bytes > COMMIT_AFTER_BYTES && self->store != nullptr &&
                        self->keeper.store == nullptr;
}

// With the lock, which it drops meanwhile.
static bool try_to_deliver(pipeline *self) {
    static const size_t COMMIT_AT_BYTES = (size_t)4 * 1024 * 1024;
    job *one = oldest_job(self);
    if (one == nullptr || !one->is_open || one->level < self->shape.level_count ||
        !turn_is_free(self)) {
        return false;
    }
    self->turn_taken = true;
    one->is_open = false;
    pthread_mutex_unlock(&self->lock);
    size_t output_bytes = one->result->bytes;
    bool delivered = deliver(self, one);
    bool piled_up = self->dead_letters.length + self->replay.delivered.ids.length > COMMIT_AT_BYTES;
    if (delivered && !one->is_complete) job_resume(one);
    pthread_mutex_lock(&self->lock);
    self->turn_taken = false;
    self->commit_soon |= piled_up;
    if (delivered) {
        int64_t source_ms = job_source_ms(one);
        if (source_ms < self->delivered_source_ms) self->delivered_source_ms = source_ms;
        self->last_delivery_ms = clock_steady_ms();
        self->uncommitted = true;
        note_output(self, output_bytes);
        self->mid_batch = one->is_open = !one->is_complete;
    }
    if (delivered && one->is_complete) {
        self->is_awaited |= one->input.receipt != 0 || self->replay.phase == REPLAY_DELIVERED;
        pace_note_delivery(&self->pace, self->plan, one);
        self->next_to_deliver++;
        self->spare_jobs[self->spare_count++] = one;
    }
    pthread_cond_broadcast(&self->work_changed);
    tell_committer(self);
    return true;
}

// Delivers the jobs before this worker's if nobody else is free to.
static bool await_turn(stage_host *host) {
    worker *self = (worker *)host;
    pipeline *owner = self->owner;
    pthread_mutex_lock(&owner->lock);
    while (owner->phase < PHASE_HALTED && oldest_job(owner) != self->job) {
        if (!try_to_deliver(owner)) pthread_cond_wait(&owner->work_changed, &owner->lock);
    }
    bool is_oldest = owner->phase < PHASE_HALTED;
    pthread_mutex_unlock(&owner->lock);
    return is_oldest;
}

static bool may_wait(stage_host *host) {
    enum { GRACE_MS = 5000 };
    pipeline *owner = ((worker *)host)->owner;
    bool is_troubled = clients_hold_up_workers();
    int64_t now_ms = clock_steady_ms();
    pthread_mutex_lock(&owner->lock);
    if (!is_troubled) owner->last_wait_ms = now_ms;
    bool gives_up = owner->phase < PHASE_HALTED && owner->leaving_ms != 0 &&
                    (is_troubled || now_ms > owner->leaving_ms + GRACE_MS);
    if (gives_up) {
        owner->phase = PHASE_HALTED;
        pthread_cond_broadcast(&owner->work_changed);
    }
    bool goes_on = owner->phase < PHASE_HALTED;
    pthread_mutex_unlock(&owner->lock);
    if (gives_up)
        log_printf(LOG_WARN, "stopping without the events that wait for a look-up%s",
                   owner->store != nullptr ? "; the next run reads them again" : "");
    return goes_on;
}

static bool run_part(worker *self, job *one, part *mine) {
    pipeline *owner = self->owner;
    error err;
    self->job = one;
    int64_t source = one->source != nullptr ? one->source - owner->sources : -1;
    if (program_run(self->program, &mine->task, source, &err)) return true;
    error_wrap(&err, "%s", owner->script->version.path);
    pipeline_fail(owner, PHASE_BROKEN, &err);
    return false;
}

// While there is no input, pulses thin out up to the next timer. They do not stop, since only they
// find that a partition has come or gone, or that the clock was set.
static void plan_pulse(worker *self, const job *one, const part *mine) {
    enum { LONGEST_PULSE_INTERVAL_MS = 5000 };
    self->pulse_delay_ms = 0;
    if (one->source != nullptr || one->news.is_replay || self->input_ms == 0) {
        self->input_ms = one->news.now_ms;
    }
    int64_t delay_ms = one->news.now_ms - self->input_ms;
    if (delay_ms == 0 || !part_is_over(mine)) return;
    int64_t to_timer_ms = stage_state_earliest_clock(self->state) - clock_wall_ms();
    if (delay_ms > to_timer_ms) delay_ms = to_timer_ms;
    if (delay_ms > LONGEST_PULSE_INTERVAL_MS) delay_ms = LONGEST_PULSE_INTERVAL_MS;
    if (delay_ms > PULSE_INTERVAL_MS) self->pulse_delay_ms = delay_ms - PULSE_INTERVAL_MS;
}

// With the lock, which it drops meanwhile. Whoever stops last moves the job on.
static void work_on(worker *self, job *one, part *mine) {
    pipeline *owner = self->owner;
    mine->is_wanted = false;
    pthread_mutex_unlock(&owner->lock);
    bool has_run = run_part(self, one, mine);
    bool piled_up = self->state != nullptr && cache_wants_fold(self->state->cache);
    if (self->state != nullptr && has_run) plan_pulse(self, one, mine);
    if (mine->task.level == 0) self->has_unfinished_read = !part_is_over(mine);
    if (part_is_over(mine)) self->next_jobs[mine->task.level]++;
    caller *calls = has_run ? self->program->stage.caller : nullptr;
    int64_t call_ms = calls != nullptr ? caller_take_longest_ms(calls) : 0;
    pthread_mutex_lock(&owner->lock);
    if (call_ms > one->longest_call_ms) one->longest_call_ms = call_ms;
    owner->commit_soon |= piled_up;
    if (self->state != nullptr) {
        self->cached = cache_measure(self->state->cache);
        self->has_timers = self->cached.has_timed_rows;
    }
    if (!has_run || --one->running > 0) return;
    one->is_open = false;
    pthread_mutex_unlock(&owner->lock);
    job_advance(one);
    bool has_result = one->level == owner->shape.level_count;
    if (has_result) dead_letters_describe(owner, one);
    pthread_mutex_lock(&owner->lock);
    one->is_open = true;
    if (!has_result) pthread_cond_broadcast(&owner->work_changed);
}

// The oldest job comes first, since all others wait for its delivery.
static bool try_to_run(worker *self) {
    pipeline *owner = self->owner;
    for (uint64_t number = owner->next_to_deliver; number < owner->next_number; number++) {
        job *one = owner->window[number % owner->window_size];
        part *mine = one->is_open ? job_part(one, self->index) : nullptr;
        if (mine == nullptr || !mine->is_wanted) continue;
        if (one->level > 0 && self->next_jobs[one->level] != number) continue;
        work_on(self, one, mine);
        return true;
    }
    return false;
}

void worker_take_program(worker *self, program *loaded) {
    self->host = (stage_host){await_turn, may_wait};
    self->program = loaded;
    loaded->stage.host = &self->host;
    loaded->stage.forms = self->owner->forms;
    loaded->stage.stops_at_failure = self->owner->plan->max_failures == 1;
    loaded->stage.state = self->state;
}

// With the lock. Only a worker that has timers to fire keeps time, so others are never woken.
static void await_work(worker *self) {
    pipeline *owner = self->owner;
    if (!self->has_timers || owner->pulse_due) {
        pthread_cond_wait(&owner->work_changed, &owner->lock);
        return;
    }
    int64_t interval_ms = PULSE_INTERVAL_MS + self->pulse_delay_ms;
    int64_t due_ms = owner->last_read_ms + interval_ms;
    struct timespec due = {due_ms / 1000, due_ms % 1000 * 1000000};
    pthread_cond_timedwait(&owner->work_changed, &owner->lock, &due);
    owner->pulse_due |= clock_steady_ms() >= owner->last_read_ms + interval_ms;
}

static bool has_work_left(const pipeline *self) {
    return self->phase == PHASE_RUNNING ||
           (self->phase == PHASE_STOPPING && (self->reading || oldest_job(self) != nullptr));
}

void *worker_main(void *argument) {
    worker *self = argument;
    pipeline *owner = self->owner;
    pthread_mutex_lock(&owner->lock);
    self->has_timers = owner->plan->has_timers;
    while (has_work_left(owner)) {
        if (try_to_deliver(owner) || try_to_run(self) || try_to_read(self)) continue;
        await_work(self);
    }
    owner->working_count--;
    pthread_cond_broadcast(&owner->work_changed);
    pthread_cond_signal(&owner->commit_changed);
    pthread_mutex_unlock(&owner->lock);
    return nullptr;
}
