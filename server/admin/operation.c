#include "admin/operation.h"

#include <stdlib.h>

#include "admin/chore.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/catalog.h"

enum { MAX_WAITING_OPERATIONS = 256, MAX_STEPS = 4 };

typedef void operation_step(operation *self);

static void require_version(operation *self) {
    if (self->subject->version != 0) {
        operation_continue(self);
        return;
    }
    refuse_unknown_pipeline(&self->why, self->subject->name);
    self->has_failed = true;
    operation_end(self);
}

static void require_paused(operation *self) {
    if (self->subject->state == TENANT_PAUSED) {
        operation_continue(self);
    } else {
        OPERATION_REFUSE(self, REFUSAL_REFUSED, "%s is not paused; first run: neap pause %s",
                         self->subject->name, self->subject->name);
    }
}

static void require_running(operation *self) {
    if (self->subject->is_running) {
        operation_continue(self);
    } else {
        OPERATION_REFUSE(self, REFUSAL_REFUSED, "%s is %s; first run: neap resume %s",
                         self->subject->name, TENANT_STATE_NAMES[self->subject->state],
                         self->subject->name);
    }
}

static void start_if_due(operation *self) {
    const tenant *subject = self->subject;
    bool is_due = subject->state == TENANT_STARTING || subject->state == TENANT_RESTARTING;
    if (is_due && subject->version != 0) {
        operation_ask(self);
    } else {
        operation_end(self);
    }
}

// If the store cannot be read, that counts as no progress.
static void on_positions_read(void *context, const error *cause) {
    operation *self = context;
    tenant_plan_restart(self->subject,
                        cause == nullptr ? self->stored_positions : self->subject->positions);
    operation_continue(self);
}

static void plan_restart(operation *self) {
    chore_start(&self->owner->loop, operation_read_stored, on_positions_read, self);
}

// A purge claims the name, in case `neap run` is using it. Each has a connection of its own, so
// that its wait for the write lock holds up no reader.
static bool write_change(void *context, error *err) {
    const operation *self = context;
    const char *name = self->subject->name;
    store *data = store_open(self->owner->directory, STORE_WRITE, err);
    if (data == nullptr) return false;
    bool written = false;
    if (self->kind != OPERATION_REMOVE) {
        written = store_set_paused(data, name, self->kind == OPERATION_PAUSE, err);
    } else {
        bool known = false;
        written = store_knows(data, name, &known, err) &&
                  (known || error_set(err, "nothing is stored of a pipeline \"%s\"", name)) &&
                  (!self->purge || store_claim(data, name, err)) &&
                  store_remove_pipeline(data, name, self->purge, err);
    }
    store_close(data);
    return written;
}

static void on_change_written(void *context, const error *cause) {
    operation *self = context;
    tenant *subject = self->subject;
    if (cause != nullptr) {
        bool was_up = subject->state == TENANT_RUNNING || subject->state == TENANT_RESTARTING;
        if (was_up) tenant_go_down(subject, true);
        OPERATION_REFUSE(self, subject->version != 0 ? REFUSAL_FAILED : REFUSAL_UNKNOWN, "%s",
                         cause->message);
        return;
    }
    if (self->kind == OPERATION_RESUME) {
        subject->state = TENANT_STARTING;
    } else {
        subject->state = self->kind == OPERATION_PAUSE ? TENANT_PAUSED : TENANT_STARTING;
        if (self->kind == OPERATION_REMOVE) subject->version = 0;
        tenant_forget_trouble(subject);
        log_about(subject->name, LOG_INFO, "%s",
                  self->kind == OPERATION_PAUSE ? "paused"
                  : self->purge                 ? "removed, with all that was stored of it"
                                                : "removed; its state is kept");
    }
    operation_continue(self);
}

static void store_change(operation *self) {
    chore_start(&self->owner->loop, write_change, on_change_written, self);
}

static void leave_pause(operation *self) {
    tenant *subject = self->subject;
    if (subject->state == TENANT_PAUSED) {
        store_change(self);
        return;
    }
    if (!subject->is_running) subject->state = TENANT_STARTING;
    subject->futile_restarts = 0;
    operation_continue(self);
}

// What an earlier `remove` kept can still be purged.
static void require_removable(operation *self) {
    (self->purge ? operation_continue : require_version)(self);
}

// The process is stopped before the store is written: if it is frozen, it may hold the write lock.
static operation_step *const STEPS[][MAX_STEPS] = {
    [OPERATION_START] = {start_if_due},
    [OPERATION_RECOVER] = {plan_restart},
    [OPERATION_LOAD] = {operation_ask},
    [OPERATION_ROLLBACK] = {require_version, operation_ask},
    [OPERATION_PAUSE] = {require_version, operation_stop_process, store_change},
    [OPERATION_RESUME] = {require_version, leave_pause, start_if_due},
    [OPERATION_RESET] = {require_version, require_paused, operation_ask},
    [OPERATION_REMOVE] = {require_removable, operation_stop_process, store_change},
    [OPERATION_REPLAY] = {require_version, require_running, operation_ask},
};

operation *operation_new(operation_kind kind) {
    operation *self = memory_zeroed(1, sizeof *self);
    self->kind = kind;
    return self;
}

void operation_free(operation *self) {
    buffer_free(&self->members);
    buffer_free(&self->answer);
    free(self);
}

void operation_continue(operation *self) {
    operation_step *step = STEPS[self->kind][self->step];
    self->awaits = AWAITS_NOTHING;
    if (self->step++ == 0 && self->owner->is_stopping) {
        OPERATION_REFUSE(self, REFUSAL_STOPPING, "the server is stopping");
    } else {
        (step != nullptr ? step : operation_end)(self);
    }
}

void operation_end(operation *self) {
    tenant *subject = self->subject;
    if (self->done != nullptr) self->done(self);
    if (subject != nullptr) STAILQ_REMOVE_HEAD(&subject->operations, link);
    operation_free(self);
    if (subject == nullptr) return;
    if (--subject->operation_count > 0) {
        operation_continue(STAILQ_FIRST(&subject->operations));
    } else {
        tenant_release_if_unused(subject);
    }
}

void operation_submit(supervisor *owner, const char *name, operation *self) {
    tenant *subject = tenant_find(owner, name);
    self->owner = owner;
    if (subject == nullptr && self->kind == OPERATION_LOAD &&
        owner->tenant_count >= MAX_PIPELINES) {
        OPERATION_REFUSE(self, REFUSAL_REFUSED, "a server takes at most %d pipelines",
                         MAX_PIPELINES);
        return;
    }
    if (subject == nullptr) subject = tenant_add(owner, name);
    if (self->done != nullptr && subject->operation_count >= MAX_WAITING_OPERATIONS) {
        OPERATION_REFUSE(self, REFUSAL_REFUSED, "%d changes to %s are waiting already",
                         MAX_WAITING_OPERATIONS, name);
        return;
    }
    self->subject = subject;
    STAILQ_INSERT_TAIL(&subject->operations, self, link);
    if (subject->operation_count++ == 0) operation_continue(self);
}
