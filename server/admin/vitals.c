// How a pipeline is doing, by its reports. They are asked for only when somebody wants to know.
#include "admin/tenant.h"

enum {
    STALL_GRACE_MS = 2000, // past the script's timeout, which ends a call by itself
    SAMPLE_SPACING_MS = 1000,
    SAMPLE_LIFE_MS = 20000,
    SHORTEST_SPAN_MS = 200,
};

void tenant_ask_for_report(tenant *self) {
    if (self->process == nullptr || self->asked_ms != 0) return;
    buffer line = {};
    buffer_printf(&line, "{\"id\":%d,\"do\":\"report\"}", ID_REPORT);
    child_send(self->process, &line);
    self->asked_ms = tenant_now_ms(self);
}

static void take_sample(tenant *self) {
    count_sample *samples = self->samples;
    count_sample now = {tenant_now_ms(self), tenant_figure(self, "events_in"),
                        tenant_figure(self, "events_out")};
    samples[2] = now;
    if (now.time_ms - samples[1].time_ms < SAMPLE_SPACING_MS) return;
    samples[0] = now.time_ms - samples[1].time_ms < SAMPLE_LIFE_MS ? samples[1] : now;
    samples[1] = now;
}

void tenant_take_report(tenant *self, json_document *text, json_value report) {
    self->asked_ms = 0;
    if (!self->is_running) return;
    json_document earlier = self->reported;
    self->reported = *text;
    *text = earlier;
    self->report = (json_value){&self->reported, report.node};
    take_sample(self);
    tenant_judge_progress(self);
}

double tenant_figure(const tenant *self, const char *key) {
    return json_value_number(json_value_get(self->report, key));
}

static int64_t silent_ms(const tenant *self) {
    int64_t waited_ms = self->asked_ms != 0 ? tenant_now_ms(self) - self->asked_ms : 0;
    return waited_ms >= SILENCE_MS ? waited_ms : 0;
}

tenant_state tenant_shown_state(const tenant *self) {
    bool is_stuck =
        tenant_figure(self, "stuck_ms") > tenant_figure(self, "timeout_ms") + STALL_GRACE_MS;
    if (self->state == TENANT_RUNNING && is_stuck) return TENANT_STALLED;
    bool should_answer = self->state == TENANT_RUNNING || self->state == TENANT_STARTING;
    return should_answer && silent_ms(self) > 0 ? TENANT_STALLED : self->state;
}

bool tenant_is_healthy(const tenant *self) {
    tenant_state state = tenant_shown_state(self);
    return state != TENANT_STALLED && state != TENANT_RESTARTING && state != TENANT_FAILED;
}

int64_t tenant_latency_ms(const tenant *self) {
    if (self->state == TENANT_PAUSED || self->state == TENANT_FINISHED) return 0;
    int64_t reported_ms = (int64_t)tenant_figure(self, "latency_ms") + silent_ms(self);
    int64_t down_ms = self->trouble_ms != 0 ? tenant_now_ms(self) - self->trouble_ms : 0;
    if (!self->is_running) return reported_ms + down_ms;
    return down_ms > reported_ms ? down_ms : reported_ms;
}

bool tenant_rates(const tenant *self, double *in, double *out) {
    const count_sample *from = &self->samples[0];
    const count_sample *to = &self->samples[2];
    double span_ms = (double)(to->time_ms - from->time_ms);
    *in = *out = 0;
    if (!self->is_running || silent_ms(self) > 0) return true;
    if (span_ms > 0) {
        *in = (to->events_in - from->events_in) * 1000 / span_ms;
        *out = (to->events_out - from->events_out) * 1000 / span_ms;
    }
    return span_ms >= SHORTEST_SPAN_MS;
}
