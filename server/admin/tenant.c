#include "admin/tenant.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "admin/operation.h"
#include "admin/survey.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

const char *const TENANT_STATE_NAMES[] = {"starting", "running",    "stalled", "paused",
                                          "finished", "restarting", "failed"};

bool check_pipeline_name(const char *name, size_t length, error *err) {
    bool is_valid = length > 0 && length <= MAX_NAME_LENGTH && name[0] != '.' && name[0] != '-';
    for (size_t i = 0; is_valid && i < length; i++) {
        is_valid = isalnum((unsigned char)name[i]) || (name[i] != '\0' && strchr("_-.", name[i]));
    }
    return is_valid ||
           error_set(err,
                     "\"%.*s\" cannot name a pipeline: a name has 1 to %d of A-Z, a-z, "
                     "0-9, \"_\", \"-\" and \".\", and starts with neither of the last two",
                     (int)(length < 200 ? length : 200), name, MAX_NAME_LENGTH);
}

static tenant *first_not_before(supervisor *owner, const char *name) {
    tenant *one = TAILQ_FIRST(&owner->tenants);
    while (one != nullptr && strcmp(one->name, name) < 0) one = TAILQ_NEXT(one, link);
    return one;
}

tenant *tenant_find(supervisor *owner, const char *name) {
    tenant *one = first_not_before(owner, name);
    return one != nullptr && strcmp(one->name, name) == 0 ? one : nullptr;
}

tenant *tenant_add(supervisor *owner, const char *name) {
    tenant *self = memory_zeroed(1, sizeof *self);
    self->owner = owner;
    self->name = text_copy(name);
    STAILQ_INIT(&self->operations);
    uv_timer_t *timers[] = {&self->restart, &self->probe, &self->watchdog};
    for (; self->open_timers < COUNT_OF(timers); self->open_timers++) {
        uv_timer_init(&owner->loop, timers[self->open_timers]);
        timers[self->open_timers]->data = self;
    }
    tenant *next = first_not_before(owner, name);
    if (next != nullptr) {
        TAILQ_INSERT_BEFORE(next, self, link);
    } else {
        TAILQ_INSERT_TAIL(&owner->tenants, self, link);
    }
    owner->tenant_count++;
    return self;
}

static void on_closed(uv_handle_t *timer) {
    tenant *self = timer->data;
    if (--self->open_timers > 0) return;
    json_document_free(&self->reported);
    free(self->last_error);
    free(self->name);
    free(self);
}

void tenant_free(tenant *self) {
    if (uv_is_closing((uv_handle_t *)&self->restart)) return;
    TAILQ_REMOVE(&self->owner->tenants, self, link);
    self->owner->tenant_count--;
    uv_close((uv_handle_t *)&self->restart, on_closed);
    uv_close((uv_handle_t *)&self->probe, on_closed);
    uv_close((uv_handle_t *)&self->watchdog, on_closed);
}

void tenant_release_if_unused(tenant *self) {
    if (self->version == 0 && self->process == nullptr && self->operation_count == 0) {
        front_forget(self->owner->ingest, self->name);
        tenant_free(self);
    }
    supervisor_notice_rest(self->owner);
}

void tenant_note_error(tenant *self, const char *message) {
    free(self->last_error);
    self->last_error = text_copy(message);
    self->last_error_ms = clock_wall_ms();
}

static void hear_failure(tenant *self, json_value said) {
    buffer text = {};
    tenant_note_error(self, json_value_text(json_value_get(said, "failed"), &text));
    buffer_free(&text);
    self->has_failed = true;
    self->may_retry = !json_value_is(json_value_get(said, "retry"), JSON_FALSE);
}

static void on_heard(void *context, const char *line, size_t length) {
    tenant *self = context;
    json_document text = {};
    json_value said;
    error err;
    if (!json_read_object(&text, line, length, &said, &err)) {
        log_about(self->name, LOG_ERROR, "its process sent a damaged line: %s", err.message);
        child_kill(self->process);
    } else if (json_value_get(said, "failed").node != 0) {
        hear_failure(self, said);
    } else if (json_value_get(said, "ended").node != 0) {
        self->has_ended = true;
    } else if (json_value_number(json_value_get(said, "id")) == ID_OPERATION) {
        operation_hear_answer(self, said);
    } else {
        tenant_take_report(self, &text, said);
        surveys_review(self->owner);
    }
    json_document_free(&text);
}

static void explain_exit(tenant *self, int status, int signal) {
    error cause;
    if (signal != 0) {
        error_set(&cause, "its process was killed by signal %d (%s)", signal, strsignal(signal));
    } else {
        error_set(&cause, "its process exited with status %d", status);
    }
    log_about(self->name, LOG_ERROR, "%s", cause.message);
    tenant_note_error(self, cause.message);
}

static void on_ended(void *context, int status, int signal) {
    tenant *self = context;
    bool was_running = self->is_running;
    bool is_clean = signal == 0 && status == 0;
    bool is_wanted = self->is_expected || self->has_ended || !was_running;
    self->process = nullptr;
    self->is_running = false;
    self->asked_ms = 0;
    uv_timer_stop(&self->probe);
    if (!self->has_failed && !(is_clean && is_wanted) &&
        !(self->is_expected && signal == SIGTERM)) {
        explain_exit(self, status, signal);
    }
    if (was_running && !self->is_expected) {
        if (is_clean && self->has_ended) {
            log_about(self->name, LOG_INFO, "finished: all its sources have ended");
            self->state = TENANT_FINISHED;
            tenant_forget_trouble(self);
        } else {
            tenant_go_down(self, self->may_retry);
        }
    }
    operation_hear_exit(self);
    surveys_review(self->owner);
    tenant_release_if_unused(self);
}

bool tenant_spawn(tenant *self, error *err) {
    const serve_settings *settings = self->owner->settings;
    const char *words[10] = {"pipeline",     self->name,          "--data", self->owner->directory,
                             "--log-format", settings->log_format};
    size_t count = 6;
    char workers[32];
    snprintf(workers, sizeof workers, "--workers=%u", settings->workers);
    if (settings->workers > 0) words[count++] = workers;
    if (settings->verbose) words[count] = "--verbose";
    self->is_expected = self->has_ended = self->has_failed = false;
    self->may_retry = true;
    self->process =
        child_start(&self->owner->loop, words, &(child_events){self, on_heard, on_ended}, err);
    return self->process != nullptr;
}

void tenant_mark_running(tenant *self) {
    if (self->is_running) return;
    self->is_running = true;
    self->state = TENANT_RUNNING;
    self->report = (json_value){};
    for (size_t i = 0; i < COUNT_OF(self->samples); i++) {
        self->samples[i] = (count_sample){tenant_now_ms(self)};
    }
    uv_timer_stop(&self->restart);
    tenant_look_for_progress(self);
}

void tenant_stop_process(tenant *self) {
    uv_timer_stop(&self->restart);
    if (self->process == nullptr) return;
    self->is_expected = true;
    child_stop(self->process);
}
