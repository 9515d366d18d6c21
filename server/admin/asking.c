// The steps of an operation that wait for the pipeline's process.
#include <inttypes.h>

#include "admin/chore.h"
#include "admin/operation.h"
#include "base/log.h"
#include "store/catalog.h"
#include "store/versions.h"

// Checks are counted, not timed, so that a server that was itself suspended kills nothing.
enum { CHECK_INTERVAL_MS = 1000, MAX_SILENT_CHECKS = 15 };

static const char *const VERBS[] = {
    [OPERATION_START] = "start",       [OPERATION_RESUME] = "start", [OPERATION_LOAD] = "load",
    [OPERATION_ROLLBACK] = "rollback", [OPERATION_RESET] = "reset",  [OPERATION_REPLAY] = "replay",
};

static bool is_start(const operation *self) {
    return self->kind == OPERATION_START || self->kind == OPERATION_RESUME;
}

static bool changes_version(const operation *self) {
    return self->kind == OPERATION_LOAD || self->kind == OPERATION_ROLLBACK;
}

// A frozen process would hold up this operation and all behind it.
static void on_check(uv_timer_t *timer) {
    tenant *subject = timer->data;
    operation *self = STAILQ_FIRST(&subject->operations);
    self->silent_checks = subject->asked_ms != 0 ? self->silent_checks + 1 : 0;
    tenant_ask_for_report(subject);
    if (self->silent_checks != MAX_SILENT_CHECKS) return;
    log_about(subject->name, LOG_WARN, "its process has not answered for %d s", MAX_SILENT_CHECKS);
    child_kill(subject->process);
}

static void conclude(operation *self) {
    tenant *subject = self->subject;
    uv_timer_stop(&subject->watchdog);
    if (self->has_failed && is_start(self)) {
        tenant_note_error(subject, self->why.cause.message);
        tenant_go_down(subject, self->why.kind == REFUSAL_FAILED && subject->may_retry);
    }
    (self->has_failed ? operation_end : operation_continue)(self);
}

static void fail(operation *self, refusal_kind kind, const char *message) {
    self->has_failed = true;
    REFUSE(&self->why, kind, "%s", message);
    conclude(self);
}

void operation_ask(operation *self) {
    tenant *subject = self->subject;
    error err;
    self->met_process = subject->process != nullptr;
    if (self->owner->is_stopping) {
        fail(self, REFUSAL_STOPPING, "the server is stopping");
        return;
    }
    if (!self->met_process && !tenant_spawn(subject, &err)) {
        log_about(subject->name, LOG_ERROR, "%s", err.message);
        fail(self, REFUSAL_FAILED, err.message);
        return;
    }
    buffer line = {};
    buffer_printf(&line, "{\"id\":%d,\"do\":\"%s\",\"paused\":%s%s}", ID_OPERATION,
                  VERBS[self->kind], subject->state == TENANT_PAUSED ? "true" : "false",
                  buffer_text(&self->members));
    child_send(subject->process, &line);
    self->awaits = AWAITS_ANSWER;
    self->silent_checks = 0;
    uv_timer_start(&subject->watchdog, on_check, CHECK_INTERVAL_MS, CHECK_INTERVAL_MS);
}

void operation_stop_process(operation *self) {
    tenant_stop_process(self->subject);
    self->awaits = AWAITS_EXIT;
    if (self->subject->process == nullptr) operation_continue(self);
}

static void take_refusal(operation *self, json_value answer) {
    buffer kind = {};
    buffer text = {};
    self->has_failed = true;
    REFUSE(&self->why, refusal_kind_named(json_value_text(json_value_get(answer, "kind"), &kind)),
           "%s", json_value_text(json_value_get(answer, "error"), &text));
    log_about(self->subject->name, is_start(self) ? LOG_ERROR : LOG_WARN, "cannot %s: %s",
              VERBS[self->kind], self->why.cause.message);
    buffer_free(&kind);
    buffer_free(&text);
}

static void take_result(operation *self, json_value answer) {
    tenant *subject = self->subject;
    if (!is_start(self) && !changes_version(self)) {
        for (json_value one = json_value_first(answer); one.node != 0; one = json_value_next(one)) {
            if (!json_value_is_named(one, "id")) json_value_copy_member(one, &self->answer);
        }
        log_about(subject->name, LOG_INFO, "%s done", VERBS[self->kind]);
        return;
    }
    subject->version = (int64_t)json_value_number(json_value_get(answer, "version"));
    if (changes_version(self)) tenant_forget_trouble(subject);
    if (subject->state != TENANT_PAUSED) tenant_mark_running(subject);
    log_about(subject->name, LOG_INFO, "version %" PRId64 " is %s", subject->version,
              subject->is_running ? "running" : "stored; the pipeline stays paused");
}

void operation_hear_answer(tenant *subject, json_value answer) {
    operation *self = STAILQ_FIRST(&subject->operations);
    if (self == nullptr || self->awaits != AWAITS_ANSWER) return;
    (json_value_get(answer, "error").node != 0 ? take_refusal : take_result)(self, answer);
    // A process with nothing to run now exits, and the next operation must not meet it.
    self->awaits = AWAITS_EXIT;
    if (subject->is_running) conclude(self);
}

bool operation_read_stored(void *context, error *err) {
    operation *self = context;
    const char *name = self->subject->name;
    store *data = self->owner->catalog;
    int64_t highest;
    return store_version_numbers(data, name, &self->stored_version, &highest, err) &&
           store_digest_positions(data, name, &self->stored_positions, err);
}

static const char *cause_of_exit(const tenant *subject) {
    bool is_known = subject->last_error != nullptr && !subject->is_expected && !subject->has_ended;
    return is_known ? subject->last_error : "the pipeline stopped before it was done";
}

// Only the store can tell whether the version was committed before the process ended.
static void on_version_read(void *context, const error *cause) {
    operation *self = context;
    tenant *subject = self->subject;
    if (cause != nullptr) {
        fail(self, REFUSAL_FAILED, cause->message);
    } else if (self->stored_version != subject->version) {
        subject->version = self->stored_version;
        if (subject->state != TENANT_PAUSED) tenant_go_down(subject, subject->may_retry);
        conclude(self);
    } else if (self->met_process) {
        operation_ask(self);
    } else {
        fail(self, REFUSAL_FAILED, cause_of_exit(subject));
    }
}

void operation_hear_exit(tenant *subject) {
    operation *self = STAILQ_FIRST(&subject->operations);
    if (self == nullptr || self->awaits == AWAITS_NOTHING) return;
    bool is_answered = self->awaits == AWAITS_EXIT;
    self->awaits = AWAITS_NOTHING;
    uv_timer_stop(&subject->watchdog);
    if (is_answered) {
        conclude(self);
    } else if (changes_version(self)) {
        chore_start(&self->owner->loop, operation_read_stored, on_version_read, self);
    } else {
        fail(self, REFUSAL_FAILED, cause_of_exit(subject));
    }
}
