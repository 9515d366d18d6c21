// Puts a new version in the place of the running one.
//
// It is loaded and checked while the old one runs. If the layout is the same, it is swapped in
// (swap.c). Otherwise the old pipeline takes a last checkpoint, and the new one starts with the
// connectors that they share; if it cannot, the old one starts again.
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "engine/control.h"
#include "engine/registry.h"

enum { PATIENCE_MS = 2000, PATIENCE_LOOK_MS = 250 };

static void discard(edition *unwanted) {
    if (unwanted != nullptr) edition_free(unwanted);
    free(unwanted);
}

void reload_retire(control *self) {
    if (self->current != nullptr) report_keep_counts(self);
    discard(self->current);
    self->current = nullptr;
}

static void answer(control *self) {
    reload *change = &self->reload;
    uv_timer_stop(&self->patience);
    if (change->is_refused) {
        control_refuse(self, change->refusal, &change->reason);
        return;
    }
    buffer said = {};
    if (!change->resets)
        buffer_printf(&said, "\"version\":%" PRId64, change->next->script.version.number);
    control_answer(self, &said);
}

static void conclude(control *self) {
    reload *change = &self->reload;
    for (const connector_class *const *class = CONNECTORS;
         self->running != nullptr && *class != nullptr; class++) {
        if ((*class)->settle != nullptr)
            (*class)->settle(self->home.name, self->settings.data_directory);
    }
    answer(self);
    if (change->is_refused || change->paused) {
        discard(change->next);
    } else {
        reload_retire(self);
        self->current = change->next;
    }
    notes_free(&change->used_before);
    buffer_free(&change->reset_source);
    *change = (reload){};
    control_proceed(self);
}

static void fail(reload *change, const error *cause) {
    change->is_refused = true;
    change->refusal = REFUSED_FAILURE;
    change->reason = *cause;
}

// The last checkpoint may have stored what the first check could not see.
static void start_next(control *self, bool may_go_back) {
    reload *change = &self->reload;
    error err;
    if (self->is_leaving) {
        error_set(&err, "the pipeline was stopped first");
        fail(change, &err);
    } else if (self->current == nullptr || admission_check(self)) {
        self->running = pipeline_start(&self->home, change->next, &err);
        if (self->running == nullptr) fail(change, &err);
    }
    // Even to leave: the connectors that were kept have yet to be finished.
    if (self->running == nullptr && may_go_back) {
        self->running = pipeline_start(&self->home, self->current, &err);
        if (self->running == nullptr) {
            control_tell_failure(self, &err, true);
        } else if (self->is_leaving) {
            pipeline_leave(self->running);
        }
    }
    conclude(self);
}

// Work that is stuck would keep the barrier from ever coming. It is left as after a crash, and the
// server starts the new version from the last checkpoint.
static void on_patience(uv_timer_t *timer) {
    control *self = timer->data;
    pipeline *running = self->running;
    if (report_stuck_ms(running) < PATIENCE_MS || store_is_busy(self->home.store)) return;
    if (!admission_store(self)) return;
    error cause;
    error_set(&cause, "its work was stuck, so it restarts with the new version");
    control_tell_failure(self, &cause, true);
    answer(self);
    _exit(1);
}

static bool shares_directory(const edition *a, const edition *b) {
    return strcmp(a->script.version.directory, b->script.version.directory) == 0;
}

static void prepare(uv_work_t *work) {
    admission_prepare(work->data);
}

static void on_prepared(uv_work_t *work, int status) {
    (void)status;
    control *self = work->data;
    reload *change = &self->reload;
    edition *next = change->next;
    connections_free_closed(&self->home);
    if (change->is_refused || change->paused) {
        conclude(self);
        return;
    }
    if (self->running == nullptr) {
        start_next(self, false);
        return;
    }
    uv_timer_start(&self->patience, on_patience, PATIENCE_LOOK_MS, PATIENCE_LOOK_MS);
    bool is_near = shares_directory(self->current, next);
    bool swaps = is_near && next->worker_count == self->current->worker_count &&
                 plans_share_layout(self->current->plan, next->plan);
    change->stage = swaps ? RELOAD_SWAPPING : RELOAD_STOPPING;
    if (swaps) pipeline_swap(self->running, next);
    if (!swaps) pipeline_stop(self->running, is_near ? next->plan : nullptr);
}

void reload_begin(control *self) {
    self->reload.stage = RELOAD_PREPARING;
    self->preparation.data = self->patience.data = self;
    uv_queue_work(self->home.loop, &self->preparation, prepare, on_prepared);
}

static bool has_taken_over(pipeline *running, const edition *next) {
    pthread_mutex_lock(&running->lock);
    bool is_committed = running->edition == next && !running->has_unsaved_version;
    pthread_mutex_unlock(&running->lock);
    return is_committed;
}

static void hear_end(control *self) {
    reload *change = &self->reload;
    pipeline *ended = self->running;
    bool is_awaited = change->stage == RELOAD_SWAPPING || change->stage == RELOAD_STOPPING;
    bool failed = ended->failed;
    error cause = ended->failure;
    if (failed)
        control_tell_failure(self, &cause, ended->halted_job == nullptr && !ended->stays_down);
    if (failed || !is_awaited) control_send_report(self, nullptr);
    self->running = nullptr;
    pipeline_close(ended);
    if (is_awaited && !failed) {
        start_next(self, true);
    } else if (is_awaited) {
        error_wrap(&cause, "the pipeline failed before the new version could take over");
        fail(change, &cause);
        conclude(self);
    } else {
        control_proceed(self);
    }
}

void reload_hear_change(void *context) {
    control *self = context;
    if (self->running == nullptr) return;
    if (self->reload.stage == RELOAD_SWAPPING && has_taken_over(self->running, self->reload.next))
        conclude(self);
    if (self->running->is_over) hear_end(self);
}
