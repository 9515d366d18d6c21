// Matches the script's keyspaces with the stored ones, and gives each worker its share.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "engine/pipeline.h"
#include "state/value_format.h"

// The rest is for batches, VMs, SQLite, and the copy of the changes that a checkpoint sorts.
static const double CACHE_SHARE = 0.43;

static bool check_fit(const keyspace_plan *planned, const stored_keyspace *stored, error *err) {
    if (stored->empty) return true;
    if (strcmp(stored->kind, planned->kind) != 0) {
        return error_set(err,
                         "%s: \"%s\" holds the state of %s, and this is %s; change it back, or "
                         "give this step another name to start it afresh",
                         planned->place, planned->name, stored->kind, planned->kind);
    }
    return stored->version <= planned->version ||
           error_set(err,
                     "%s: \"%s\" holds state of version %" PRId64
                     ", and this step has version %" PRId64,
                     planned->place, planned->name, stored->version, planned->version);
}

// Rows are migrated one by one as they are used, so old ones can outlast many runs.
static bool check_migration(store *data, const keyspace_plan *planned, stored_keyspace *stored,
                            error *err) {
    if (stored->empty) stored->oldest_version = planned->version;
    if (planned->can_migrate || stored->oldest_version == planned->version) return true;
    buffer header = {};
    bool is_migrated;
    varint_write(&header, (uint64_t)planned->version);
    bool read = store_rows_start_with(data, stored->id, &header, &is_migrated, err);
    buffer_free(&header);
    if (!read) return false;
    if (is_migrated) stored->oldest_version = planned->version;
    return is_migrated || error_set(err,
                                    "%s: \"%s\" holds state of version %" PRId64
                                    " or another old one; give the step a `migrate` function",
                                    planned->place, planned->name, stored->oldest_version);
}

static bool check_cache(store *data, const char *name, const keyspace_plan *planned, error *err) {
    stored_keyspace cached;
    if (planned->cached_in == nullptr) return true;
    return store_find_keyspace(data, name, planned->cached_in, &cached, err) &&
           (cached.empty || error_set(err,
                                      "%s: \"%s\" has cached changes that it has not passed on; "
                                      "let one more run end with `cache = true`",
                                      planned->place, planned->name));
}

static bool find_fitting(store *data, const char *name, const keyspace_plan *planned,
                         stored_keyspace *stored, error *err) {
    return store_find_keyspace(data, name, planned->name, stored, err) &&
           check_fit(planned, stored, err) && check_migration(data, planned, stored, err) &&
           check_cache(data, name, planned, err);
}

bool keeper_check(store *data, const char *name, const plan *planned, error *err) {
    for (size_t i = 0; data != nullptr && i < planned->keyspace_count; i++) {
        if (!find_fitting(data, name, &planned->keyspaces[i], &(stored_keyspace){}, err))
            return false;
    }
    return true;
}

static bool open_keyspace(pipeline *owner, size_t index, error *err) {
    state_keeper *self = &owner->keeper;
    const keyspace_plan *planned = &owner->plan->keyspaces[index];
    const char *name = owner->script->name;
    bool is_copy = planned->copy_of >= 0;
    stored_keyspace stored;
    if (!find_fitting(self->store, name, planned, &stored, err)) return false;
    bool is_new = stored.id == 0;
    stored.version = planned->version;
    stored.queryable = planned->queryable;
    snprintf(stored.kind, sizeof stored.kind, "%s", planned->kind);
    if (!store_put_keyspace(self->store, name, planned->name, &stored, is_copy, err)) return false;
    if (is_copy && is_new) {
        const keyspace *original = &self->keyspaces[planned->copy_of];
        stored.empty = original->empty;
        if (!store_copy_rows(self->store, original->id, stored.id, err)) return false;
    }
    self->keyspaces[index] = (keyspace){stored.id, planned->timed, planned->resident, stored.empty};
    if (planned->time.stamps == nullptr) return true;
    self->time_owners[index] = text_format("time/%s", planned->name);
    return store_load_notes(self->store, name, self->time_owners[index], &self->saved_times[index],
                            err);
}

bool keeper_open(pipeline *owner, error *err) {
    state_keeper *self = &owner->keeper;
    size_t count = owner->plan->keyspace_count;
    if (count == 0 && owner->store == nullptr) return true;
    store *data = owner->store != nullptr ? owner->store : store_open_scratch(err);
    self->store = count > 0 ? data : nullptr;
    self->keyspaces = memory_zeroed(count, sizeof(keyspace));
    self->time_owners = memory_zeroed(count, sizeof(char *));
    self->saved_times = memory_zeroed(count, sizeof(notes));
    self->new_times = memory_zeroed(count, sizeof(notes));
    self->noted = memory_zeroed(count, sizeof(noted_times));
    self->frozen_counts = memory_zeroed(owner->shape.worker_count, sizeof(size_t));
    if (data == nullptr || !store_begin(data, err)) return false;
    const char *name = owner->home->name;
    bool opened =
        !owner->settings->is_served || store_put_version(data, name, &owner->script->version, err);
    for (size_t i = 0; opened && i < count; i++) opened = open_keyspace(owner, i, err);
    if (opened && store_drop_unused_copies(data, name, err)) return store_commit(data, err);
    store_rollback(data);
    return false;
}

void keeper_close(pipeline *owner) {
    state_keeper *self = &owner->keeper;
    for (size_t i = 0; self->keyspaces != nullptr && i < owner->plan->keyspace_count; i++) {
        free(self->time_owners[i]);
        free(self->noted[i].partition_ms);
        notes_free(&self->saved_times[i]);
        notes_free(&self->new_times[i]);
    }
    if (self->store != owner->store) store_close(self->store);
    free(self->keyspaces);
    free(self->time_owners);
    free(self->saved_times);
    free(self->new_times);
    free(self->noted);
    free(self->frozen_counts);
}

static void restore_times(pipeline *owner, size_t index, timeline *line) {
    note saved;
    for (size_t cursor = 0; notes_next(&owner->keeper.saved_times[index], &cursor, &saved);) {
        int64_t time_ms = strtoll(saved.value, nullptr, 10);
        const known_partition *partition = partitions_recall(owner, saved.key);
        if (strcmp(saved.key, DUE_NOTE) == 0) line->due_ms = line->lasting_ms = time_ms;
        if (partition != nullptr) timeline_restore(line, partition->number, time_ms);
    }
}

stage_state *keeper_equip(pipeline *owner, size_t worker_index, error *err) {
    const plan *planned = owner->plan;
    size_t worker_count = owner->shape.worker_count;
    cache_settings settings = {
        .store = owner->keeper.store,
        .keyspaces = owner->keeper.keyspaces,
        .keyspace_count = planned->keyspace_count,
        .worker = (uint32_t)worker_index,
        .worker_count = (uint32_t)worker_count,
        .limit_bytes = (size_t)(CACHE_SHARE * (double)planned->memory_bytes) / worker_count,
        .durable = owner->store != nullptr,
    };
    state_cache *cache = cache_new(&settings, err);
    if (cache == nullptr) return nullptr;
    stage_state *state =
        stage_state_new(cache, planned->keyspaces, planned->keyspace_count, planned->level_count);
    for (size_t i = 0; i < planned->keyspace_count; i++)
        restore_times(owner, i, &state->timelines[i]);
    return state;
}
