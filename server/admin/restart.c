// When a pipeline that is down starts again, and when it is left down.
#include "admin/operation.h"
#include "admin/tenant.h"
#include "base/log.h"

enum {
    MAX_FUTILE_RESTARTS = 10,
    FIRST_BACKOFF_MS = 100,
    FIRST_PROBE_MS = 250,
    LONGEST_PROBE_MS = 8000,
};

static void give_up(tenant *self, const char *reason) {
    self->state = TENANT_FAILED;
    log_about(self->name, LOG_ERROR, "stopped, since %s; it waits for `neap load` or `neap resume`",
              reason);
}

void tenant_go_down(tenant *self, bool may_help) {
    if (self->owner->is_stopping) return;
    if (self->trouble_ms == 0) {
        self->trouble_ms = tenant_now_ms(self);
    }
    if (may_help) {
        self->state = TENANT_RESTARTING;
        operation_submit(self->owner, self->name, operation_new(OPERATION_RECOVER));
    } else {
        give_up(self, "a restart would not help");
    }
}

static void on_restart(uv_timer_t *timer) {
    tenant *self = timer->data;
    self->restarts++;
    self->futile_restarts++;
    operation_submit(self->owner, self->name, operation_new(OPERATION_START));
}

void tenant_plan_restart(tenant *self, uint64_t positions) {
    if (self->state != TENANT_RESTARTING || self->owner->is_stopping) return;
    if (positions != self->positions) self->futile_restarts = 0;
    self->positions = positions;
    if (self->futile_restarts >= MAX_FUTILE_RESTARTS) {
        give_up(self, "ten restarts made no progress");
        return;
    }
    int delay_ms = FIRST_BACKOFF_MS << self->futile_restarts;
    int longest_ms = self->owner->settings->max_backoff_ms;
    if (delay_ms > longest_ms) delay_ms = longest_ms;
    log_about(self->name, LOG_WARN, "restarting in %d ms", delay_ms);
    uv_timer_start(&self->restart, on_restart, (uint64_t)delay_ms, 0);
}

void tenant_forget_trouble(tenant *self) {
    self->futile_restarts = 0;
    self->trouble_ms = 0;
    uv_timer_stop(&self->probe);
}

static void on_probe(uv_timer_t *timer) {
    tenant *self = timer->data;
    if (self->probe_delay_ms < LONGEST_PROBE_MS) self->probe_delay_ms *= 2;
    uv_timer_start(timer, on_probe, self->probe_delay_ms, 0);
    tenant_ask_for_report(self);
}

// Positions do not move for a source that has none, or that has nothing to read.
void tenant_look_for_progress(tenant *self) {
    self->probe_delay_ms = FIRST_PROBE_MS;
    if (self->trouble_ms != 0) uv_timer_start(&self->probe, on_probe, FIRST_PROBE_MS, 0);
}

void tenant_judge_progress(tenant *self) {
    bool has_settled = self->probe_delay_ms > FIRST_PROBE_MS;
    bool has_committed = tenant_figure(self, "checkpoints") > 0;
    bool is_idle = tenant_figure(self, "events_in") == 0;
    if (self->trouble_ms != 0 && has_settled && !self->has_failed &&
        tenant_figure(self, "stuck_ms") == 0 && (is_idle || has_committed)) {
        tenant_forget_trouble(self);
    }
}
