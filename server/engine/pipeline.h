// A running pipeline, with one layout of sources, sinks and stores. Private to server/engine.
//
// Workers take turns at reading a batch, which numbers it; run it side by side; and take turns at
// delivering finished ones in number order. The committer takes a delivery turn of its own to cut a
// checkpoint between two batches, and commits it while the workers go on. If steps keep state, the
// cut is a barrier: reading stops until all that was read is delivered.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "engine/home.h"
#include "engine/keeper.h"
#include "engine/pace.h"
#include "engine/partitions.h"
#include "engine/replay_parts.h"
#include "outbox/outbox.h"
#include "script/sink_form.h"

typedef struct pipeline pipeline;

// While no input comes and timers are set, a batch with no records tells the time this often.
enum { PULSE_INTERVAL_MS = 100 };

// A source or sink at work.
typedef struct port {
    pipeline *owner;
    const endpoint *endpoint;
    connection *link;
    void *connector;   // the link's
    char *columns_key; // under which the store keeps a sink's inferred columns
    notes pending;     // a source's positions, delivered and not yet in a checkpoint; by the turn
    size_t compact_at_bytes;
    uint64_t receipt;      // the same, for the last batch that had one
    struct worker *reader; // during `read`
    bool winds_down;       // by the lock
    bool ready;            // a source may have input; by the lock
    bool ended;
    bool is_behind;          // it waits for input that is known to be there
    bool has_caught_up;      // once, so that the streams that join its tables may start
    read_result last_result; // by the turn to read
    int64_t newest_change_ms;
    sink_form form;
    bool written; // a sink has been given something; by the turn
} port;

typedef struct worker {
    stage_host host; // first, so that its functions can find the rest
    pipeline *owner;
    pthread_t thread;
    program *program;
    size_t index;
    stage_state *state;
    uint64_t *next_jobs;    // by level: a worker runs a level's tasks in the order of their batches
    job *job;               // whose task it is running
    bool has_timers;        // set in its state; by the lock
    int64_t input_ms;       // by the wall clock, when it last ran a job with input
    int64_t pulse_delay_ms; // how much later than usual it wants the next pulse
    cache_size cached;      // by the lock
    bool has_unfinished_read; // a job at level 0, which only it can run
} worker;

typedef enum pipeline_phase {
    PHASE_RUNNING,
    PHASE_STOPPING, // nothing more is read; what was read is delivered and committed
    PHASE_HALTED,   // nothing more is delivered, because of failed events or an abandoned wait
    PHASE_BROKEN,   // nothing more is delivered or committed
} pipeline_phase;

struct pipeline {
    pipeline_home *home;
    // These change only in a swap: by the committer, at a barrier and with the lock.
    edition *edition;
    script *script;
    const plan *plan;

    const run_settings *settings;
    store *store; // NULL without a data directory
    port *sources;
    port *sinks;
    sink_form **forms;
    worker *workers;
    job_shape shape;
    state_keeper keeper;
    partition_book partitions;
    replay replay;
    job *jobs;
    pthread_t committer;
    size_t thread_count; // the workers that were started, and then the committer
    uv_async_t changed;
    atomic_bool stays_down; // a sink has failed in a way that no restart mends
    atomic_bool is_over;    // the last checkpoint is done

    pthread_mutex_t lock;
    pthread_cond_t work_changed;
    pthread_cond_t commit_changed;

    // By the lock.
    pipeline_phase phase;
    bool failed;
    error failure;
    job **window; // the jobs from `next_to_deliver` to `next_number`, by number modulo its size
    size_t window_size;
    job **spare_jobs; // a stack, so that the job with the warmest memory is used next
    size_t spare_count;
    uint64_t next_number;
    uint64_t next_to_deliver;
    pace pace;
    size_t next_source;
    size_t working_count;
    bool reading;
    bool turn_taken;
    bool mid_batch; // the oldest job is delivered in part, so no checkpoint can be cut
    bool committer_waits;
    bool committer_rests; // with no timer, until something is delivered
    bool uncommitted;
    size_t uncommitted_bytes; // of output
    bool is_awaited;          // a source waits for the commit of what is delivered, or it is much
    bool commit_soon; // dead letters or changes have piled up, or a barrier is due: nothing is read
    bool pulse_due;
    bool interrupted;
    int64_t interrupted_ms;   // by the steady clock
    int64_t leaving_ms;       // when a signal came, or 0
    int64_t last_wait_ms;     // when a worker last waited for a service that was within reach
    bool has_successor;       // it was, for a reload
    edition *next_edition;    // for the committer to swap in
    bool has_unsaved_version; // it has done so, and not yet committed
    int64_t read_began_ms;    // these four by the steady clock
    int64_t last_read_ms;
    int64_t last_delivery_ms;
    int64_t cut_ms;               // of the checkpoint that is being committed, or 0
    int64_t delivered_source_ms;  // the earliest source time since that cut, or INT64_MAX
    int64_t committing_source_ms; // and before it

    // By the turn.
    buffer dead_letters;
    size_t dead_letter_count;
    uint32_t failures_in_a_row;
    job *halted_job; // its events before `halted_at` are still to be written
    position halted_at;
    buffer header;
};

// pipeline.c. Loop thread.

// Under a server, it also stores the edition as the current version. The edition must outlive it.
pipeline *pipeline_start(pipeline_home *home, edition *loaded, error *err);
// Connectors that the successor, if there is one, has too stay open.
void pipeline_stop(pipeline *self, const plan *successor);
// The same when the process is to end. Work that waits long for a service is then left undone.
void pipeline_leave(pipeline *self);
// Once it is over. The pipeline is freed when the loop next turns.
void pipeline_close(pipeline *self);
// Any thread, without the lock. Only the first failure is kept.
void pipeline_fail(pipeline *self, pipeline_phase phase, const error *cause);

// swap.c
// Loop thread. Has a script of the same layout take over at the next barrier.
void pipeline_swap(pipeline *self, edition *next);
// Committer, at a barrier and with the lock.
void swap_in_edition(pipeline *self);
// Has the worker run this program.
void worker_take_program(worker *self, program *loaded);

// ports.c. Loop thread.
bool ports_open(pipeline *self, error *err);
void ports_keep_for(pipeline *self, const plan *successor);
void ports_close(pipeline *self);
// Committer, after the last checkpoint.
void ports_finish_sources(pipeline *self);

// reading.c. With the lock, which it drops meanwhile. Returns false if there is nothing to try.
bool try_to_read(worker *self);
// With the lock: whether a table that the source's events look up has yet to be read.
bool awaits_table(const pipeline *self, const port *source);

// worker.c
void *worker_main(void *argument);
// With the lock. Wakes the committer if it may have something to do.
void tell_committer(pipeline *self);
// With the lock: whether every source waits or has ended, and all that was read is delivered.
bool pipeline_is_drained(const pipeline *self);

// delivery.c. With the turn, without the lock.
// Returns false if the pipeline halts or breaks.
bool deliver(pipeline *self, job *one);
// Writes the events in the job's result that come before `limit`.
bool write_events(pipeline *self, job *one, position limit, error *err);
// Gives each CSV sink that had no event its header, if its columns are known.
bool write_empty_headers(pipeline *self, error *err);

// dead_letter.c. Fills the job's `reports` and `dead_letters` from its failures.
void dead_letters_describe(const pipeline *self, job *one);
// Empty if it has none.
const char *job_source_name(job *one);
// For an event that the sink with this name and place in the script has refused.
void refusal_write_letter(buffer *out, const char *sink, const char *where, const outgoing *event);
void refusal_log(const char *sink, const char *where, const outgoing *event);

// outboxes.c
// Loop thread. Opens a sink that has a publisher, or takes up any connection that was kept.
outbox *outboxes_open(connection *link, error *err);
void outboxes_take_over(connection *kept);
// Loop thread, once the ports are open.
bool outboxes_warn_of_unused(const pipeline *self, error *err);
bool outboxes_are_full(const pipeline *self);
// Committer, after the last checkpoint. Waits for those that are not kept, and stops them.
void outboxes_finish(pipeline *self);
// Any thread. Whether the sink with this key has undelivered events. With `may_drain`, it has a
// moment to deliver those that it has now.
bool outboxes_hold_events(const pipeline_home *home, const char *key, bool may_drain, bool *holds,
                          error *err);

// committer.c. Ends after the workers have, with the last checkpoint.
void *committer_main(void *argument);
