// Cuts checkpoints and commits them, one at a time.
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/memory.h"
#include "engine/pipeline.h"

// All that one transaction stores.
typedef struct checkpoint {
    notes *positions;   // by source
    uint64_t *receipts; // by source
    notes *marks;       // by sink
    notes *columns;     // by sink
    buffer dead_letters;
    size_t dead_letter_count;
    bool is_stored;   // there was something to store
    bool has_version; // the script has just been swapped
} checkpoint;

static bool any_notes(const notes *lists, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (lists[i].packed.length > 0) return true;
    }
    return false;
}

// With the turn.
static bool cut(pipeline *self, checkpoint *point, checkpoint_reason reason, error *err) {
    for (size_t i = 0; i < self->plan->source_count; i++) {
        notes_clear(&point->positions[i]);
        notes_merge(&point->positions[i], &self->sources[i].pending);
        notes_clear(&self->sources[i].pending);
        point->receipts[i] = self->sources[i].receipt;
        self->sources[i].receipt = 0;
    }
    buffer_free(&point->dead_letters);
    point->dead_letters = self->dead_letters;
    point->dead_letter_count = self->dead_letter_count;
    self->dead_letters = (buffer){};
    self->dead_letter_count = 0;
    replay_cut(self);
    for (size_t i = 0; i < self->plan->sink_count; i++) {
        port *sink = &self->sinks[i];
        const sink_class *class = sink->link->sink;
        notes_clear(&point->marks[i]);
        notes_clear(&point->columns[i]);
        sink_form_take_unsaved(&sink->form, &point->columns[i]);
        // Only the last cut may look at `is_kept`, which is set before the workers end.
        bool goes_on =
            reason != CHECKPOINT_RUNNING && reason != CHECKPOINT_HALTED && sink->link->is_kept;
        if (class->prepare &&
            !class->prepare(sink->connector, goes_on ? CHECKPOINT_RUNNING : reason,
                            &point->marks[i], err)) {
            return false;
        }
    }
    keeper_cut(self, any_notes(point->positions, self->plan->source_count),
               reason != CHECKPOINT_RUNNING);
    fault_pass(FAULT_CHECKPOINT_PREPARED);
    return true;
}

// The state comes first, since it may begin the transaction anew.
static bool write_checkpoint(pipeline *self, checkpoint *point, error *err) {
    const char *name = self->home->name;
    bool written =
        keeper_write(self, err) && replay_write(self, err) &&
        (!point->has_version || store_put_version(self->store, name, &self->script->version, err));
    for (size_t i = 0; written && i < self->plan->source_count; i++) {
        notes_compact(&point->positions[i]);
        written = store_put_notes(self->store, name, self->sources[i].link->key,
                                  &point->positions[i], err);
    }
    for (size_t i = 0; written && i < self->plan->sink_count; i++) {
        written =
            store_put_notes(self->store, name, self->sinks[i].link->key, &point->marks[i], err) &&
            store_put_notes(self->store, name, self->sinks[i].columns_key, &point->columns[i], err);
    }
    if (written && point->dead_letter_count > 0) {
        char *log = dead_letter_log(name);
        written = store_append(self->store, log, point->dead_letters.data,
                               point->dead_letters.length, point->dead_letter_count, err);
        free(log);
    }
    for (size_t i = 0; written && i < self->plan->sink_count; i++) {
        const sink_class *class = self->sinks[i].link->sink;
        written = class->transact == nullptr || class->transact(self->sinks[i].connector, err);
    }
    return written;
}

static bool store_checkpoint(pipeline *self, checkpoint *point, error *err) {
    bool changed = point->has_version || point->dead_letter_count > 0 ||
                   self->replay.cut.count > 0 || keeper_has_changes(self) ||
                   any_notes(point->positions, self->plan->source_count) ||
                   any_notes(point->marks, self->plan->sink_count) ||
                   any_notes(point->columns, self->plan->sink_count);
    if (self->store == nullptr || !changed) return true;
    point->is_stored = true;
    if (!store_begin(self->store, err)) return false;
    if (!write_checkpoint(self, point, err)) {
        store_rollback(self->store);
        return false;
    }
    fault_pass(FAULT_CHECKPOINT_WRITTEN);
    return store_commit(self->store, err);
}

static bool make_durable(pipeline *self, checkpoint *point, error *err) {
    const port *end = self->sinks + self->plan->sink_count;
    for (const port *sink = self->sinks; sink < end; sink++) {
        const sink_class *class = sink->link->sink;
        if (class->sync && !class->sync(sink->connector, err)) return false;
    }
    fault_pass(FAULT_CHECKPOINT_SYNCED);
    if (!store_checkpoint(self, point, err)) return false;
    fault_pass(FAULT_CHECKPOINT_COMMITTED);
    replay_committed(self);
    for (size_t i = 0; i < self->plan->source_count; i++) {
        const port *source = &self->sources[i];
        const source_class *class = source->endpoint->connector->source;
        if (class->stored != nullptr && self->store != nullptr &&
            any_notes(&point->positions[i], 1))
            class->stored(source->connector, &point->positions[i]);
        if (point->receipts[i] != 0) class->committed(source->connector, point->receipts[i]);
    }
    for (const port *sink = self->sinks; sink < end; sink++) {
        const sink_class *class = sink->link->sink;
        if (class->committed && !class->committed(sink->connector, err)) return false;
    }
    return true;
}

static bool commit(pipeline *self, checkpoint *point, error *err) {
    uint64_t start_ns = uv_hrtime();
    point->is_stored = false;
    bool committed = make_durable(self, point, err);
    keeper_release(self, committed);
    if (committed && point->is_stored) {
        tally *totals = &self->home->tally;
        totals->last_checkpoint_ns = uv_hrtime() - start_ns;
        totals->checkpoint_ns += totals->last_checkpoint_ns;
        totals->checkpoints++;
    }
    return committed;
}

static bool needs_barrier(const pipeline *self) {
    return self->store != nullptr && self->keeper.store != nullptr;
}

static bool can_cut(const pipeline *self, bool is_barrier) {
    bool is_busy = self->reading || self->next_to_deliver != self->next_number;
    return !self->turn_taken && !self->mid_batch && self->phase < PHASE_HALTED &&
           !(is_barrier && is_busy);
}

// A wake-up each second would be most of what an idle pipeline costs.
static bool may_rest(const pipeline *self) {
    for (const port *sink = self->sinks; sink < self->sinks + self->plan->sink_count; sink++) {
        if (sink->link->sink->prepare != nullptr && !sink->link->host.rests) return false;
    }
    return self->working_count > 0 && !self->uncommitted && !self->commit_soon &&
           !self->is_awaited && self->next_edition == nullptr && self->keeper.journaled_count == 0;
}

// With the lock. Returns false once there will be no more batches.
static bool await_checkpoint(pipeline *self, int64_t due_ms) {
    while ((self->committer_rests = may_rest(self))) {
        pthread_cond_wait(&self->commit_changed, &self->lock);
        due_ms = clock_steady_ms() + self->plan->checkpoint_ms;
    }
    struct timespec due = {due_ms / 1000, due_ms % 1000 * 1000000};
    while (self->working_count > 0) {
        if (self->phase != PHASE_RUNNING && !self->commit_soon) {
            pthread_cond_wait(&self->commit_changed, &self->lock);
        } else if (self->commit_soon || self->is_awaited || self->next_edition != nullptr ||
                   (self->uncommitted && pipeline_is_drained(self)) ||
                   pthread_cond_timedwait(&self->commit_changed, &self->lock, &due) != 0) {
            break;
        }
    }
    bool swaps = self->next_edition != nullptr;
    bool is_barrier = swaps || needs_barrier(self);
    self->committer_waits = !is_barrier;
    self->commit_soon |= is_barrier;
    while (self->working_count > 0 && !can_cut(self, is_barrier)) {
        pthread_cond_wait(&self->commit_changed, &self->lock);
    }
    self->committer_waits = false;
    if (swaps && self->working_count > 0) swap_in_edition(self);
    return self->working_count > 0;
}

// With the lock.
static void note_cut(pipeline *self, checkpoint *point) {
    point->has_version = self->has_unsaved_version;
    self->uncommitted_bytes = 0;
    self->cut_ms = clock_steady_ms();
    self->committing_source_ms = self->delivered_source_ms;
    self->delivered_source_ms = INT64_MAX;
}

// With the lock.
static void note_commit(pipeline *self, checkpoint *point) {
    if (self->committing_source_ms != INT64_MAX) {
        self->home->tally.last_latency_ms = clock_wall_ms() - self->committing_source_ms;
    }
    self->cut_ms = 0;
    self->committing_source_ms = INT64_MAX;
    if (point->has_version) uv_async_send(&self->changed);
    self->has_unsaved_version = point->has_version = false;
}

static void commit_while_running(pipeline *self, checkpoint *point) {
    int64_t due_ms = clock_steady_ms() + self->plan->checkpoint_ms;
    error err;
    pthread_mutex_lock(&self->lock);
    while (await_checkpoint(self, due_ms)) {
        due_ms = clock_steady_ms() + self->plan->checkpoint_ms;
        self->turn_taken = true;
        self->uncommitted = self->is_awaited = false;
        self->commit_soon = needs_barrier(self);
        note_cut(self, point);
        pthread_mutex_unlock(&self->lock);
        bool prepared = cut(self, point, CHECKPOINT_RUNNING, &err);
        if (!prepared) pipeline_fail(self, PHASE_BROKEN, &err);
        pthread_mutex_lock(&self->lock);
        self->turn_taken = self->commit_soon = false;
        pthread_cond_broadcast(&self->work_changed);
        pthread_mutex_unlock(&self->lock);
        bool committed = prepared && commit(self, point, &err);
        if (prepared && !committed) pipeline_fail(self, PHASE_BROKEN, &err);
        pthread_mutex_lock(&self->lock);
        if (committed) note_commit(self, point);
    }
    pthread_mutex_unlock(&self->lock);
}

// The events before the failing one are written, so that the output ends in the same place however
// the input was batched. But a position cannot point into a batch, so they are not committed: the
// next run takes them back, as after a crash. State has run ahead, so with it nothing is committed.
// No job is to blame if a wait was abandoned.
static bool finish_halted(pipeline *self, checkpoint *point, error *err) {
    if (!self->mid_batch && !needs_barrier(self) &&
        !(cut(self, point, CHECKPOINT_RUNNING, err) && commit(self, point, err))) {
        return false;
    }
    return (self->halted_job == nullptr ||
            write_events(self, self->halted_job, self->halted_at, err)) &&
           cut(self, point, self->store != nullptr ? CHECKPOINT_HALTED : CHECKPOINT_STOPPED, err) &&
           (self->store != nullptr || commit(self, point, err));
}

static bool finish(pipeline *self, checkpoint *point, error *err) {
    pthread_mutex_lock(&self->lock);
    pipeline_phase phase = self->phase;
    bool ended = !self->failed;
    for (size_t i = 0; i < self->plan->source_count; i++) ended &= self->sources[i].ended;
    pthread_mutex_unlock(&self->lock);
    if (phase == PHASE_BROKEN) return true;
    if (phase == PHASE_HALTED) return finish_halted(self, point, err);
    if (ended && !self->settings->final && self->store != nullptr) keeper_log_open_work(self);
    return write_empty_headers(self, err) &&
           cut(self, point, ended ? CHECKPOINT_ENDED : CHECKPOINT_STOPPED, err) &&
           commit(self, point, err);
}

static void free_notes(notes *lists, size_t count) {
    for (size_t i = 0; i < count; i++) notes_free(&lists[i]);
    free(lists);
}

void *committer_main(void *argument) {
    pipeline *self = argument;
    checkpoint point = {
        .positions = memory_zeroed(self->plan->source_count, sizeof(notes)),
        .receipts = memory_zeroed(self->plan->source_count, sizeof(uint64_t)),
        .marks = memory_zeroed(self->plan->sink_count, sizeof(notes)),
        .columns = memory_zeroed(self->plan->sink_count, sizeof(notes)),
    };
    error err;
    commit_while_running(self, &point);
    if (!finish(self, &point, &err)) pipeline_fail(self, PHASE_BROKEN, &err);
    outboxes_finish(self);
    ports_finish_sources(self);
    free_notes(point.positions, self->plan->source_count);
    free(point.receipts);
    free_notes(point.marks, self->plan->sink_count);
    free_notes(point.columns, self->plan->sink_count);
    buffer_free(&point.dead_letters);
    self->is_over = true;
    uv_async_send(&self->changed);
    return nullptr;
}
