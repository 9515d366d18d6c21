// A pipeline's life: its parts are made, its threads run, and all is put away.
#include "engine/pipeline.h"

#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "engine/monitor.h"

static void enter_phase(pipeline *self, pipeline_phase phase) {
    if (phase > self->phase) self->phase = phase;
    pthread_cond_broadcast(&self->work_changed);
    pthread_cond_signal(&self->commit_changed);
}

void pipeline_fail(pipeline *self, pipeline_phase phase, const error *cause) {
    pthread_mutex_lock(&self->lock);
    if (self->failed && phase > self->phase) log_printf(LOG_ERROR, "%s", cause->message);
    if (!self->failed) self->failure = *cause;
    self->failed = true;
    enter_phase(self, phase);
    pthread_mutex_unlock(&self->lock);
}

void pipeline_stop(pipeline *self) {
    port *end = self->sources + self->plan->source_count;
    bool is_read_on = false;
    pthread_mutex_lock(&self->lock);
    bool is_first = !self->interrupted;
    self->interrupted = true;
    for (port *source = self->sources; is_first && source < end; source++) {
        source->winds_down = source->endpoint->connector->source->wind_down != NULL;
        is_read_on |= source->winds_down;
    }
    if (is_first && !is_read_on) enter_phase(self, PHASE_STOPPING);
    pthread_mutex_unlock(&self->lock);
    for (port *source = self->sources; is_read_on && source < end; source++) {
        const source_class *class = source->endpoint->connector->source;
        if (class->wind_down != NULL) class->wind_down(source->connector);
    }
}

void pipeline_pulse(pipeline *self) {
    pthread_mutex_lock(&self->lock);
    self->pulse_due = !self->has_had_job;
    self->has_had_job = false;
    if (self->pulse_due) pthread_cond_signal(&self->work_changed);
    pthread_mutex_unlock(&self->lock);
}

static size_t count_workers(const pipeline *self) {
    unsigned count = self->settings->workers > 0 ? self->settings->workers : self->plan->workers;
    if (count == 0) count = uv_available_parallelism();
    return count < MAX_WORKERS ? count : MAX_WORKERS;
}

static void make_parts(pipeline *self) {
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->work_changed, NULL);
    pthread_cond_init(&self->commit_changed, &steady);
    pthread_condattr_destroy(&steady);
    self->shape = (job_shape){self->plan->sink_count, self->plan->level_count, count_workers(self)};
    self->workers = memory_zeroed(self->shape.worker_count, sizeof(worker));
    for (size_t i = 0; i < self->shape.worker_count; i++) {
        self->workers[i] =
            (worker){.owner = self,
                     .index = i,
                     .next_jobs = memory_zeroed(self->shape.level_count, sizeof(uint64_t))};
    }
    // Room to run ahead while another worker is delivering, or is off its core.
    self->window_size = 4 * self->shape.worker_count + 8;
    self->window = memory_zeroed(self->window_size, sizeof(job *));
    self->spare_jobs = memory_zeroed(self->window_size, sizeof(job *));
    self->jobs = memory_zeroed(self->window_size, sizeof(job));
    for (job *one = self->jobs; one < self->jobs + self->window_size; one++) {
        job_init(one, &self->shape);
        self->spare_jobs[self->spare_count++] = one;
    }
}

static void free_parts(pipeline *self) {
    for (size_t i = 0; i < self->window_size; i++) job_free(&self->jobs[i]);
    for (size_t i = 0; i < self->shape.worker_count; i++) {
        if (i > 0) program_free(self->workers[i].program);
        stage_state_free(self->workers[i].state);
        free(self->workers[i].next_jobs);
    }
    keeper_close(self);
    partitions_free(&self->partitions);
    free(self->jobs);
    free(self->spare_jobs);
    free(self->window);
    free(self->workers);
    buffer_free(&self->dead_letters);
    buffer_free(&self->header);
    pthread_cond_destroy(&self->work_changed);
    pthread_cond_destroy(&self->commit_changed);
    pthread_mutex_destroy(&self->lock);
}

static bool start_thread(pipeline *self, pthread_t *thread, void *(*run)(void *), void *argument) {
    errno = pthread_create(thread, NULL, run, argument);
    if (errno == 0) return true;
    error err;
    error_system(&err, "cannot start a thread");
    pipeline_fail(self, PHASE_BROKEN, &err);
    return false;
}

static void on_finished(uv_async_t *handle) {
    uv_stop(handle->loop);
}

static void run_threads(pipeline *self, uv_loop_t *loop) {
    size_t started = 0;
    self->working_count = self->shape.worker_count;
    for (; started < self->shape.worker_count; started++) {
        worker *one = &self->workers[started];
        if (!start_thread(self, &one->thread, worker_main, one)) break;
    }
    pthread_t committer;
    if (started == self->shape.worker_count &&
        start_thread(self, &committer, committer_main, self)) {
        uv_run(loop, UV_RUN_DEFAULT);
        pthread_join(committer, NULL);
    }
    while (started > 0) pthread_join(self->workers[--started].thread, NULL);
}

static bool equip_workers(pipeline *self, error *err) {
    for (size_t i = 0; self->keeper.store != NULL && i < self->shape.worker_count; i++) {
        self->workers[i].state = keeper_equip(self, i, err);
        if (self->workers[i].state == NULL) return false;
    }
    return true;
}

static bool start_replay(pipeline *self, error *err) {
    const run_settings *given = self->settings;
    return given->on_replayed == NULL ||
           pipeline_replay(self, given->force, given->on_replayed, given->replay_context, err);
}

static void run_on_loop(pipeline *self, uv_loop_t *loop) {
    monitor watcher;
    uv_async_init(loop, &self->finished, on_finished);
    self->failed = !ports_open(self, loop, &self->failure) ||
                   !equip_workers(self, &self->failure) || !start_replay(self, &self->failure);
    if (!self->failed) {
        monitor_start(&watcher, self, loop);
        run_threads(self, loop);
        monitor_stop(&watcher);
    }
    replay_end(self);
    ports_close(self);
    uv_close((uv_handle_t *)&self->finished, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    ports_free(self);
}

static bool open_store(pipeline *self, error *err) {
    if (self->settings->data_directory == NULL) return true;
    self->store = store_open(self->settings->data_directory, STORE_WRITE, err);
    return self->store != NULL && store_claim(self->store, self->script->name, err);
}

bool pipeline_run(script *source, program *first, const run_settings *settings, run_totals *totals,
                  error *err) {
    pipeline self = {.script = source, .plan = &first->plan, .settings = settings};
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status != 0) return error_set(err, "cannot start the event loop: %s", uv_strerror(status));
    self.failed = !open_store(&self, &self.failure);
    if (!self.failed) {
        make_parts(&self);
        self.workers[0].program = first;
        self.failed = !keeper_open(&self, &self.failure);
        if (!self.failed) run_on_loop(&self, &loop);
        free_parts(&self);
    }
    if (self.store != NULL) store_close(self.store);
    uv_loop_close(&loop);
    *totals = (run_totals){.dead_letters = self.failures, .interrupted = self.interrupted};
    *err = self.failure;
    return !self.failed;
}
