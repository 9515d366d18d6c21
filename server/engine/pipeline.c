// A pipeline's life: its parts are made, its threads run, and all is put away.
#include "engine/pipeline.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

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

void pipeline_stop(pipeline *self, const plan *successor) {
    bool is_read_on = false;
    pthread_mutex_lock(&self->lock);
    port *end = self->sources + self->plan->source_count;
    bool is_first = !self->interrupted;
    if (is_first) {
        ports_keep_for(self, successor);
        self->interrupted_ms = clock_steady_ms();
        self->has_successor = successor != nullptr;
    }
    self->interrupted = true;
    for (port *source = self->sources; is_first && source < end; source++) {
        source->winds_down = source->link->class->source->wind_down != nullptr &&
                             !source->link->is_kept && !source->ended;
        is_read_on |= source->winds_down;
    }
    if (is_first && !is_read_on) enter_phase(self, PHASE_STOPPING);
    pthread_mutex_unlock(&self->lock);
    for (port *source = self->sources; is_read_on && source < end; source++) {
        const source_class *class = source->link->class->source;
        if (class->wind_down != nullptr && !source->link->is_kept)
            class->wind_down(source->connector);
    }
}

void pipeline_leave(pipeline *self) {
    pthread_mutex_lock(&self->lock);
    self->leaving_ms = clock_steady_ms();
    pthread_mutex_unlock(&self->lock);
    pipeline_stop(self, nullptr);
}

static void make_parts(pipeline *self) {
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_mutex_init(&self->lock, nullptr);
    pthread_cond_init(&self->work_changed, &steady);
    pthread_cond_init(&self->commit_changed, &steady);
    pthread_condattr_destroy(&steady);
    self->shape =
        (job_shape){self->plan->sink_count, self->plan->level_count, self->edition->worker_count};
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
    errno = pthread_create(thread, nullptr, run, argument);
    if (errno == 0) return true;
    error err;
    error_system(&err, "cannot start a thread");
    pipeline_fail(self, PHASE_BROKEN, &err);
    return false;
}

static void on_changed(uv_async_t *handle) {
    pipeline_home *home = ((pipeline *)handle->data)->home;
    home->on_change(home->context);
}

// A failure to start one makes the others end, and the pipeline is then over like any that failed.
static void start_threads(pipeline *self) {
    size_t count = self->working_count = self->shape.worker_count;
    while (self->thread_count < count) {
        worker *one = &self->workers[self->thread_count];
        worker_take_program(one, self->edition->programs[one->index]);
        if (!start_thread(self, &one->thread, worker_main, one)) break;
        self->thread_count++;
    }
    if (self->thread_count == count && start_thread(self, &self->committer, committer_main, self)) {
        self->thread_count++;
        return;
    }
    self->is_over = true;
    uv_async_send(&self->changed);
}

static bool equip_workers(pipeline *self, error *err) {
    for (size_t i = 0; self->keeper.store != nullptr && i < self->shape.worker_count; i++) {
        self->workers[i].state = keeper_equip(self, i, err);
        if (self->workers[i].state == nullptr) return false;
    }
    return true;
}

static bool start_replay(pipeline *self, error *err) {
    const run_settings *given = self->settings;
    return given->on_replayed == nullptr ||
           pipeline_replay(self, given->force, given->on_replayed, given->replay_context, err);
}

pipeline *pipeline_start(pipeline_home *home, edition *loaded, error *err) {
    pipeline *self = memory_zeroed(1, sizeof *self);
    *self = (pipeline){.home = home,
                       .edition = loaded,
                       .script = &loaded->script,
                       .plan = loaded->plan,
                       .settings = home->settings,
                       .store = home->store,
                       .delivered_source_ms = INT64_MAX,
                       .committing_source_ms = INT64_MAX};
    make_parts(self);
    uv_async_init(home->loop, &self->changed, on_changed);
    self->changed.data = self;
    // Storing the version comes last but for what can hardly fail, since it cannot be taken back.
    if (script_enter_directory(self->script, err) &&
        keeper_check(self->store, home->name, self->plan, err) && ports_open(self, err) &&
        keeper_open(self, err) && equip_workers(self, err) && start_replay(self, err)) {
        // Until now, those that it took over were still kept, for the old version to go back to.
        ports_keep_for(self, nullptr);
        start_threads(self);
        return self;
    }
    pipeline_close(self);
    return nullptr;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

void pipeline_close(pipeline *self) {
    for (size_t i = 0; i < self->thread_count; i++) {
        pthread_join(i < self->shape.worker_count ? self->workers[i].thread : self->committer,
                     nullptr);
    }
    // After a failure, they may have read or written more than was committed.
    if (self->failed) ports_keep_for(self, nullptr);
    replay_end(self);
    ports_close(self);
    free_parts(self);
    uv_close((uv_handle_t *)&self->changed, on_closed);
}
