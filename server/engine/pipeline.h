// A running pipeline. Private to server/engine.
//
// Workers take turns at reading a batch, which numbers it; run it side by side; and take turns at
// delivering finished ones in number order. The committer takes a delivery turn of its own to cut a
// checkpoint between two batches, and commits it while the workers go on.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "engine/run.h"
#include "script/sink_form.h"
#include "store/store.h"

typedef struct pipeline pipeline;

// A source or sink at work.
typedef struct port {
    connector_host host; // first, so that the host's functions can find the rest
    pipeline *owner;
    const endpoint *endpoint;
    char *owner_key;   // under which the store keeps its notes
    char *columns_key; // and a sink's inferred columns
    void *connector;
    notes pending; // a source's positions, delivered and not yet in a checkpoint; by the turn
    size_t compact_at_bytes;
    bool ready; // a source may have input; by the lock
    bool ended;
    sink_form form;
    bool written; // a sink has been given something; by the turn
} port;

// One numbered batch, from its reading to its delivery.
typedef struct job {
    uint64_t number;
    port *source;
    notes position;
    output output;
    buffer reports;        // a C string for each failure, for people
    buffer dead_letters;   // a line of JSON for each, if there is a store
    uint32_t first_record; // the output covers the records from here to `end_record`
    uint32_t end_record;
    bool done; // by the lock
} job;

typedef struct worker {
    stage_host host; // first, as in `port`
    pipeline *owner;
    pthread_t thread;
    program *program;
    batch input;
    job *job;
} worker;

typedef enum pipeline_phase {
    PHASE_RUNNING,
    PHASE_STOPPING, // nothing more is read; what was read is delivered and committed
    PHASE_HALTED,   // nothing more is delivered, because of failed events
    PHASE_BROKEN,   // nothing more is delivered or committed
} pipeline_phase;

struct pipeline {
    const script *script;
    const plan *plan;
    const run_settings *settings;
    store *store; // NULL without a data directory
    port *sources;
    port *sinks;
    sink_form **forms;
    worker *workers;
    size_t worker_count;
    job *jobs;
    uv_async_t finished;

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
    size_t next_source;
    size_t working_count;
    bool reading;
    bool turn_taken;
    bool mid_batch; // the oldest job is delivered in part, so no checkpoint can be cut
    bool committer_waits;
    bool uncommitted;
    bool commit_soon; // dead letters have piled up
    bool interrupted;

    _Atomic uint64_t events_in, events_out, failures;

    // By the turn.
    buffer dead_letters;
    size_t dead_letter_count;
    uint32_t failures_in_a_row;
    job *halted_job; // its events before `halted_record` are still to be written
    uint32_t halted_record;
    buffer header;
};

// pipeline.c. Any thread, without the lock. Only the first failure is kept.
void pipeline_fail(pipeline *self, pipeline_phase phase, const error *cause);
void pipeline_stop(pipeline *self);

// ports.c. Loop thread.
bool ports_open(pipeline *self, uv_loop_t *loop, error *err);
void ports_close(pipeline *self);
void ports_free(pipeline *self);

// worker.c
void *worker_main(void *self);
// With the lock: whether every source waits or has ended, and all that was read is delivered.
bool pipeline_is_drained(const pipeline *self);

// delivery.c. With the turn, without the lock.
// Returns false if the pipeline halts or breaks.
bool deliver(pipeline *self, job *one);
// Writes the job's events that come from records before `end_record`.
bool write_events(pipeline *self, const job *one, uint32_t end_record, error *err);
// Gives each CSV sink that had no event its header, if its columns are known.
bool write_empty_headers(pipeline *self, error *err);

// dead_letter.c. Fills the job's `reports` and `dead_letters` from its failures.
void dead_letters_describe(job *one, const batch *input, bool for_store);

// committer.c. Ends after the workers have, with the last checkpoint, and then sends `finished`.
void *committer_main(void *self);
