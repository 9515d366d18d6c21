// The state's part in a checkpoint.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "engine/pipeline.h"

static stage_state *state_of(const pipeline *owner, size_t worker_index) {
    return owner->workers[worker_index].state;
}

// Times are noted one higher than TIME_NONE would be, so that 0 can stand for nothing noted.
static void note_time(notes *out, const char *key, int64_t time_ms, int64_t *noted) {
    if (*noted == time_ms - TIME_NONE + 1) return;
    *noted = time_ms - TIME_NONE + 1;
    if (time_ms == TIME_NONE) {
        notes_remove(out, key);
        return;
    }
    char text[24];
    notes_set(out, key, text, (size_t)snprintf(text, sizeof text, "%" PRId64, time_ms));
}

static void cut_times(pipeline *owner, size_t index) {
    notes *out = &owner->keeper.new_times[index];
    noted_times *noted = &owner->keeper.noted[index];
    const partition_book *book = &owner->partitions;
    const timeline *line = &state_of(owner, 0)->timelines[index];
    int64_t due_ms = TIME_NONE;
    for (size_t i = 0; i < owner->shape.worker_count; i++) {
        int64_t lasting_ms = state_of(owner, i)->timelines[index].lasting_ms;
        due_ms = lasting_ms > due_ms ? lasting_ms : due_ms;
    }
    note_time(out, DUE_NOTE, due_ms, &noted->due_ms);
    size_t known = noted->capacity;
    noted->partition_ms =
        memory_grow(noted->partition_ms, &noted->capacity, book->count, sizeof(int64_t));
    while (known < noted->capacity) noted->partition_ms[known++] = 0;
    for (size_t i = 0; i < book->count && i < line->partition_count; i++) {
        const known_partition *partition = book->partitions[i];
        bool vanished =
            partition->status == PARTITION_GONE && partitions_has_vanished(book, partition);
        note_time(out, partition->name, vanished ? TIME_NONE : line->partitions[i].time_ms,
                  &noted->partition_ms[i]);
    }
}

// A fold updates each row once, so it is put off until the journal has cost as much as it will.
// Recovery and `neap get` have to read the journal, which is why it is not kept for long.
// Somebody waits for the checkpoint of a reload, so that one folds only if it is long overdue.
static bool is_fold_due(const state_keeper *self, const cache_backlog *all, bool is_reload) {
    enum { FEW_ROWS = 8192, JOURNALED_PER_FOLDED = 10, MAX_JOURNAL_AGE_MS = 30000 };
    if (all->has_spilled || all->is_full) return true;
    if (self->journaled_count == 0) return all->changed <= FEW_ROWS;
    size_t most_journaled = all->unfolded * JOURNALED_PER_FOLDED * (is_reload ? 3 : 1);
    return self->journaled_count + all->changed > most_journaled ||
           clock_steady_ms() > self->folded_ms + MAX_JOURNAL_AGE_MS;
}

static void freeze_caches(pipeline *owner, bool is_last) {
    state_keeper *self = &owner->keeper;
    cache_backlog all = {};
    for (size_t i = 0; i < owner->shape.worker_count; i++) {
        cache_backlog one = cache_count(state_of(owner, i)->cache);
        all = (cache_backlog){all.changed + one.changed, all.unfolded + one.unfolded,
                              all.has_spilled || one.has_spilled, all.is_full || one.is_full};
    }
    if (self->journaled_count == 0) self->folded_ms = clock_steady_ms();
    self->has_spilled = all.has_spilled;
    self->folds = is_last || is_fold_due(self, &all, owner->has_unsaved_version);
    self->frozen_count = 0;
    for (size_t i = 0; i < owner->shape.worker_count; i++) {
        self->frozen_counts[i] = cache_freeze(state_of(owner, i)->cache, self->folds);
        self->frozen_count += self->frozen_counts[i];
    }
}

void keeper_cut(pipeline *owner, bool has_news, bool is_last) {
    state_keeper *self = &owner->keeper;
    if (self->store == nullptr || owner->store == nullptr) return;
    self->has_cut = true;
    freeze_caches(owner, is_last);
    // Time that only follows the clock is not worth a commit by itself.
    for (size_t i = 0; i < owner->plan->keyspace_count; i++) {
        notes_clear(&self->new_times[i]);
        if (self->time_owners[i] != nullptr && (has_news || keeper_has_changes(owner)))
            cut_times(owner, i);
    }
}

bool keeper_has_changes(const pipeline *owner) {
    return owner->keeper.has_cut && (owner->keeper.frozen_count > 0 || owner->keeper.has_spilled);
}

static bool write_rows(state_keeper *self, const char *name, const state_row *rows, error *err) {
    bool has_journal = self->journaled_count > 0;
    self->journaled_count = self->folds ? 0 : self->journaled_count + self->frozen_count;
    if (!self->folds) return store_journal_rows(self->store, name, rows, self->frozen_count, err);
    bool provisional = false;
    return store_put_rows_fairly(self->store, rows, self->frozen_count, &provisional, err) &&
           (!has_journal || store_clear_journal(self->store, name, err)) &&
           (!(provisional || self->has_spilled) || store_confirm_rows(self->store, name, err));
}

bool keeper_write(pipeline *owner, error *err) {
    state_keeper *self = &owner->keeper;
    const char *name = owner->script->name;
    if (!self->has_cut) return true;
    state_row *rows = memory_resize(nullptr, self->frozen_count, sizeof *rows);
    for (size_t i = 0, filled = 0; i < owner->shape.worker_count;
         filled += self->frozen_counts[i++]) {
        cache_frozen_rows(state_of(owner, i)->cache, rows + filled);
    }
    bool written = write_rows(self, name, rows, err);
    free(rows);
    for (size_t i = 0; written && i < owner->plan->keyspace_count; i++) {
        written =
            store_put_notes(self->store, name, self->time_owners[i], &self->new_times[i], err);
    }
    return written;
}

void keeper_release(pipeline *owner, bool written) {
    if (!owner->keeper.has_cut) return;
    owner->keeper.has_cut = false;
    for (size_t i = 0; i < owner->shape.worker_count; i++)
        cache_release(state_of(owner, i)->cache, written);
}

static bool has_rows(const pipeline *owner, uint32_t space) {
    bool has_one = false;
    for (size_t i = 0; !has_one && i < owner->shape.worker_count; i++) {
        state_cache *cache = state_of(owner, i)->cache;
        has_one = cache_first_due(cache, space, TIME_END, &(state_row){});
        cache_rest(cache);
    }
    return has_one;
}

void keeper_log_open_work(pipeline *owner) {
    for (uint32_t i = 0; i < owner->plan->keyspace_count; i++) {
        const keyspace_plan *planned = &owner->plan->keyspaces[i];
        if (!planned->timed || planned->time.fires_at != INPUT_ENDS || !has_rows(owner, i))
            continue;
        log_printf(LOG_INFO,
                   "%s: windows or timers stay open for the next run; --final closes them",
                   planned->place);
        return;
    }
}
