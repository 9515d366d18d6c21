// One numbered batch, from its reading to its delivery.
//
// A job runs level by level: level 0 on the worker that read it, each later one on every worker.
// When a level's last task stops, what the levels so far have sent to the next is merged in
// position order and dealt out. If some task paused, only what comes before its position goes on
// and is delivered; the job then goes back to the deepest level that has a paused task.
//
// Unless a member says otherwise, it belongs to the worker that is moving the job on.
#pragma once

#include "base/memory.h"
#include "base/notes.h"
#include "script/task.h"

typedef struct part {
    alignas(MEMORY_APART_BYTES) task task;
    item_ref *inbox;
    size_t inbox_capacity;
    bool is_wanted; // at the job's present level
} part;

typedef struct job_shape {
    size_t sink_count;
    size_t level_count;
    size_t worker_count;
} job_shape;

typedef struct job {
    const job_shape *shape;
    uint64_t number;
    struct port *source; // NULL if it only tells the time
    size_t reader;       // the worker that runs level 0
    batch input;
    time_news news;
    int64_t read_ms;          // by the steady clock
    size_t records_under_way; // then, with its own; this and the next by the pipeline's lock
    int64_t longest_call_ms;

    part *parts;      // one for level 0, then one for each later level and worker
    output **outputs; // theirs
    place *frontiers; // by level: it has done all before this
    uint32_t level;   // that is to run; `level_count` when the result awaits delivery
    bool is_open;     // by the pipeline's lock: its wanted parts may run, or it may be delivered
    size_t running;   // by that lock: the wanted parts that have not stopped

    output merged;
    output *result;      // what to deliver
    bool is_complete;    // with this result
    buffer reports;      // a C string for each failure in it, for people
    buffer dead_letters; // a line of JSON for each, if there is a store
    int64_t last_failed; // the record of the last failure that was delivered

    // If `news.is_replay`. Its letters may be from a source that the script no longer has.
    buffer letter_ids; // of `id_range`s
    buffer letter_source;
    buffer sink_letters; // the lines of those that go straight to a sink, each ending with a NUL
    uint32_t failed_again;
    bool ends_replay;
} job;

// The earliest source time among its records, or INT64_MAX if it has none.
static inline int64_t job_source_ms(const job *self) {
    if (self->input.count == 0) return INT64_MAX;
    return self->input.earliest_source_ms != 0 ? self->input.earliest_source_ms : self->news.now_ms;
}

void job_init(job *self, const job_shape *shape);
void job_free(job *self);
// Once `input` and `news` are filled in.
void job_begin(job *self);
// The worker's part at the present level, or NULL if it has none.
part *job_part(job *self, size_t worker);
// Whether the worker's task at this level will not run again, now that it has stopped.
bool part_is_over(const part *stopped);
// When the present level's tasks have stopped. Goes to the next level, or gathers the result.
void job_advance(job *self);
// When a result that is not complete has been delivered.
void job_resume(job *self);
