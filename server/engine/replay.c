// A replay's life, and its part in each checkpoint.
#include <stdlib.h>

#include "base/memory.h"
#include "engine/pipeline.h"

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void replay_end(pipeline *owner) {
    replay *self = &owner->replay;
    if (self->phase == REPLAY_NONE) return;
    replay_result result = self->result;
    result.is_complete = self->phase == REPLAY_COMMITTED;
    uv_close((uv_handle_t *)self->committed, free_handle);
    store_release_letters(owner->store, owner->script->name);
    store_close(self->reader);
    buffer_free(&self->page.lines);
    letter_free(&self->next);
    // A complete one has left these empty, and the committer may be looking at them.
    if (!result.is_complete) {
        buffer_free(&self->delivered.ids);
        buffer_free(&self->cut.ids);
    }
    self->phase = REPLAY_NONE;
    self->done(self->context, &result);
}

static void on_committed(uv_async_t *handle) {
    replay_end(handle->data);
}

static bool may_start(pipeline *owner, error *err) {
    pthread_mutex_lock(&owner->lock);
    bool is_running = owner->phase == PHASE_RUNNING && !owner->interrupted;
    pthread_mutex_unlock(&owner->lock);
    if (owner->store == nullptr) return error_set(err, "only a data directory keeps dead letters");
    if (owner->replay.phase != REPLAY_NONE) return error_set(err, "a replay is running already");
    return is_running || error_set(err, "the pipeline is stopping");
}

bool pipeline_replay(pipeline *owner, bool force, replay_listener *done, void *context,
                     error *err) {
    replay *self = &owner->replay;
    if (!may_start(owner, err)) return false;
    // With a connection of its own, reading does not wait for a commit.
    self->reader = store_open(owner->settings->data_directory, STORE_READ, err);
    if (self->reader == nullptr ||
        !store_hold_letters(owner->store, owner->script->name, &self->end_id, err)) {
        store_close(self->reader);
        return false;
    }
    self->force = force;
    self->done = done;
    self->context = context;
    self->result = (replay_result){};
    self->page = (letter_page){};
    self->page_at = 0;
    self->next = (letter){.scanner = json_scanner_new()};
    self->committed = memory_zeroed(1, sizeof *self->committed);
    uv_async_init(owner->home->loop, self->committed, on_committed);
    self->committed->data = owner;
    pthread_mutex_lock(&owner->lock);
    self->phase = REPLAY_READING;
    pthread_cond_broadcast(&owner->work_changed);
    pthread_mutex_unlock(&owner->lock);
    return true;
}

// Like the streams that they stem from, letters wait for the tables that they may look up.
bool replay_may_read(const pipeline *owner) {
    if (owner->replay.phase != REPLAY_READING || owner->interrupted) return false;
    for (size_t i = 0; i < owner->plan->source_count; i++) {
        if (awaits_table(owner, &owner->sources[i])) return false;
    }
    return true;
}

void id_ranges_add(buffer *ranges, id_range added) {
    id_range *last = ranges->length > 0 ? (id_range *)(ranges->data + ranges->length) - 1 : nullptr;
    if (last != nullptr && last->end == added.first) {
        last->end = added.end;
    } else {
        buffer_append(ranges, &added, sizeof added);
    }
}

void replay_delivered(pipeline *owner, const job *one) {
    replay *self = &owner->replay;
    const id_range *ranges = (const id_range *)one->letter_ids.data;
    for (size_t i = 0; i < one->letter_ids.length / sizeof *ranges; i++) {
        id_ranges_add(&self->delivered.ids, ranges[i]);
    }
    self->delivered.count += one->input.count;
    self->delivered.failed_again += one->failed_again;
    if (one->ends_replay) self->phase = REPLAY_DELIVERED;
}

void replay_cut(pipeline *owner) {
    replay *self = &owner->replay;
    buffer_free(&self->cut.ids);
    self->cut = self->delivered;
    self->delivered = (replayed_letters){};
    if (self->phase == REPLAY_DELIVERED) self->phase = REPLAY_CUT;
}

bool replay_write(pipeline *owner, error *err) {
    const buffer *ids = &owner->replay.cut.ids;
    return ids->length == 0 ||
           store_remove_letters(owner->store, owner->script->name, (const id_range *)ids->data,
                                ids->length / sizeof(id_range), &(uint64_t){}, err);
}

void replay_committed(pipeline *owner) {
    replay *self = &owner->replay;
    if (self->cut.count > 0) {
        self->result.replayed += self->cut.count;
        self->result.failed_again += self->cut.failed_again;
        buffer_free(&self->cut.ids);
    }
    if (self->phase != REPLAY_CUT) return;
    uv_async_t *committed = self->committed;
    self->phase = REPLAY_COMMITTED;
    uv_async_send(committed);
}
