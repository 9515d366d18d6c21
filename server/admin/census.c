// The size of each pipeline's stored state. It takes a scan, so a scrape shows the last result and
// sets off the next.
#include "store/census.h"

#include "admin/chore.h"
#include "admin/supervisor.h"
#include "base/log.h"

enum { LEAST_REST_MS = 1000, REST_FACTOR = 100 };

static bool measure(void *context, error *err) {
    supervisor *owner = context;
    state_census *self = &owner->census;
    store *data = store_open(owner->directory, STORE_READ, err);
    bool done =
        data != nullptr && store_measure_state(data, &self->is_cancelled, &self->coming, err);
    store_close(data);
    return done;
}

static void on_measured(void *context, const error *cause) {
    supervisor *owner = context;
    state_census *self = &owner->census;
    uint64_t now_ms = uv_now(&owner->loop);
    self->due_ms = now_ms + LEAST_REST_MS + REST_FACTOR * (now_ms - self->began_ms);
    if (cause == nullptr) {
        notes_clear(&self->sizes);
        notes_merge(&self->sizes, &self->coming);
        self->has_sizes = true;
    } else if (!self->is_cancelled) {
        log_printf(LOG_WARN, "cannot measure the stored state: %s", cause->message);
    }
    notes_free(&self->coming);
}

void census_refresh(supervisor *owner) {
    state_census *self = &owner->census;
    if (owner->is_stopping || uv_now(&owner->loop) < self->due_ms) return;
    self->began_ms = uv_now(&owner->loop);
    self->due_ms = UINT64_MAX;
    chore_start(&owner->loop, measure, on_measured, owner);
}
