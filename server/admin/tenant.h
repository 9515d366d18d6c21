// A pipeline as the server keeps it: its process, its restarts and its last report.
#pragma once

#include "admin/child.h"
#include "admin/supervisor.h"
#include "codec/json_value.h"

typedef enum tenant_state {
    TENANT_STARTING,
    TENANT_RUNNING,
    TENANT_STALLED, // only ever shown: it is running, and frozen or stuck
    TENANT_PAUSED,
    TENANT_FINISHED, // all its sources have ended
    TENANT_RESTARTING,
    TENANT_FAILED,
    TENANT_STATE_COUNT,
} tenant_state;

extern const char *const TENANT_STATE_NAMES[TENANT_STATE_COUNT];

// The `id` of a line to a process. One of each kind is open at a time.
enum { ID_REPORT = 1, ID_OPERATION = 2 };

// A process that leaves a report unanswered for this long counts as frozen.
enum { SILENCE_MS = 1000 };

typedef struct count_sample {
    int64_t time_ms;
    double events_in;
    double events_out;
} count_sample;

// Times are by the loop's clock, unless they say otherwise.
typedef struct tenant {
    supervisor *owner;
    TAILQ_ENTRY(tenant) link;
    char *name;
    int64_t version; // 0 until a load is committed, and after removal
    tenant_state state;
    STAILQ_HEAD(, operation) operations; // the first is under way
    size_t operation_count;

    child *process;
    bool is_running;  // the process runs the pipeline, as against only checking a script
    bool is_expected; // its exit, since it was told to stop
    bool has_ended;   // it said that its sources have
    bool has_failed;  // it said so, and why
    bool may_retry;

    uv_timer_t restart;
    uv_timer_t probe; // looks for progress after a restart
    uv_timer_t watchdog;
    unsigned open_timers;
    unsigned restarts;
    unsigned futile_restarts; // since it last made progress
    uint64_t positions;       // their digest at the last crash
    int64_t trouble_ms;       // when it went down, or 0 if it has made progress since
    uint64_t probe_delay_ms;
    char *last_error;      // it may quote an event
    int64_t last_error_ms; // by the wall clock

    json_document reported;
    json_value report;
    int64_t asked_ms;        // for the report that is awaited, or 0
    count_sample samples[3]; // oldest first; the last is the report's
} tenant;

// tenant.c

tenant *tenant_find(supervisor *owner, const char *name);
tenant *tenant_add(supervisor *owner, const char *name);
// Frees it if it has no version, no process and no operation.
void tenant_release_if_unused(tenant *self);
// Its process and operations are over.
void tenant_free(tenant *self);
bool tenant_spawn(tenant *self, error *err);
// The process has started the pipeline.
void tenant_mark_running(tenant *self);
void tenant_stop_process(tenant *self);
void tenant_note_error(tenant *self, const char *message);

// restart.c

// The pipeline is down, and should not be. Has it restarted later, if that `may_help`.
void tenant_go_down(tenant *self, bool may_help);
// Sets the time of the restart, or gives up. `positions` is their present digest.
void tenant_plan_restart(tenant *self, uint64_t positions);
void tenant_look_for_progress(tenant *self);
// Judges by the report that has just come.
void tenant_judge_progress(tenant *self);
void tenant_forget_trouble(tenant *self);

// vitals.c

void tenant_ask_for_report(tenant *self);
// Takes over the document.
void tenant_take_report(tenant *self, json_document *text, json_value report);
double tenant_figure(const tenant *self, const char *key);
tenant_state tenant_shown_state(const tenant *self);
bool tenant_is_healthy(const tenant *self);
int64_t tenant_latency_ms(const tenant *self);
// Events a second, lately. False if there are no two samples that are recent and far enough apart.
bool tenant_rates(const tenant *self, double *in, double *out);

static inline int64_t tenant_now_ms(const tenant *self) {
    return (int64_t)uv_now(&self->owner->loop);
}
