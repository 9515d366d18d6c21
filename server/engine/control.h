// A server's pipeline process. Private to server/engine; all is on the loop thread.
//
// The server sends requests as lines of JSON, each with an `id` that its answer repeats:
//
//   {"do":"load","path":,"directory":,"set":["k=v"],"text":,"force":,"paused":}   {"version":N}
//   {"do":"start"}                      the stored version                       {"version":N}
//   {"do":"rollback","force":,"paused":}                                         {"version":N}
//   {"do":"reset","to":,"source":,"clear_state":}                                {}
//   {"do":"replay","force":}            {"replayed":,"failed_again":,"kept":,"reasons":[]}
//   {"do":"report"}                     at once; the others go one at a time     see report.c
//
// A refusal is {"error":,"kind":"script"|"refused"|"failed"}. With `paused`, a version is checked
// and stored, but not run. The process ends when nothing runs, after {"failed":,"retry":} or
// {"ended":true} if the pipeline stopped by itself, and at once when the socket closes. A
// pipeline that stops also sends a last report.
#pragma once

#include "codec/json_value.h"
#include "engine/pipeline.h"
#include "engine/reset.h"
#include "engine/signals.h"

typedef enum refusal_kind { REFUSED_SCRIPT, REFUSED_CHANGE, REFUSED_FAILURE } refusal_kind;

typedef enum reload_stage {
    RELOAD_NONE,
    RELOAD_PREPARING, // on another thread
    RELOAD_SWAPPING,
    RELOAD_STOPPING, // the old layout
} reload_stage;

// A request for a version.
typedef struct reload {
    reload_stage stage;
    enum { FROM_FILE, FROM_TEXT, FROM_CURRENT, FROM_PARENT } origin;
    bool force;
    bool paused;
    bool resets; // the stored version is loaded only to move its positions
    reset_request reset;
    buffer reset_source;
    edition *next;
    notes used_before; // by the version that it replaces
    bool is_refused;
    refusal_kind refusal;
    error reason;
} reload;

typedef struct control {
    pipeline_home home;
    run_settings settings;
    unsigned workers;
    uv_pipe_t socket;
    stop_signals signals;
    buffer input;
    buffer waiting; // the lines of requests that have not had their turn
    double id;      // of the one that has
    bool is_busy;

    pipeline *running;
    edition *current; // that it runs
    reload reload;
    uv_work_t preparation;
    uv_timer_t patience;  // for a barrier
    notes earlier_counts; // of the steps of earlier versions, by name
    bool is_leaving;
    bool has_failed;
} control;

// control.c. Each sends the members in `said`, and frees it. An answer lets the next request begin.
void control_answer(control *self, buffer *said);
void control_refuse(control *self, refusal_kind kind, const error *reason);
// Tells the server why the process is about to end.
void control_tell_failure(control *self, const error *cause, bool may_retry);
// The last one, which nobody has asked for, has no `id`.
void control_send_report(control *self, const double *id);
// Goes on once nothing runs, or a request has been answered.
void control_proceed(control *self);

// reload.c. Takes over `self->reload.next`, which holds what the request gave.
void reload_begin(control *self);
void reload_hear_change(void *context);
// Frees the edition that ran, and keeps its counts.
void reload_retire(control *self);

// admission.c. Any thread. Each sets the reload's refusal if it fails.
// Loads the script and checks it against the store.
bool admission_prepare(control *self);
bool admission_check(control *self);
bool admission_store(control *self);

// report.c
void report_write(control *self, buffer *out);
void report_keep_counts(control *self);
// How long the pipeline has had work, and made no progress with it.
int64_t report_stuck_ms(pipeline *running);
