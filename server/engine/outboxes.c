// The engine's side of the outboxes of remote sinks.
#include "store/outboxes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "client/clients.h"
#include "engine/pipeline.h"

// A signal's deadline is 30 s, and a publisher needs some of that to close.
enum { STOP_WAIT_MS = 20000, RELOAD_WAIT_MS = 2000, LOOK_MS = 50 };

static outbox *outbox_of(const port *sink) {
    return sink->link->class->sink->publisher != nullptr ? sink->connector : nullptr;
}

// Between two versions, the last one's settings hold.
static uint32_t max_failures(connector_host *host) {
    connection *self = (connection *)host;
    pthread_mutex_lock(&self->lock);
    port *user = self->port;
    if (user != nullptr) {
        pthread_mutex_lock(&user->owner->lock);
        self->max_failures = user->owner->plan->max_failures;
        self->place.length = 0;
        buffer_append_text(&self->place, user->endpoint->place);
        pthread_mutex_unlock(&user->owner->lock);
    }
    pthread_mutex_unlock(&self->lock);
    return self->max_failures;
}

static bool bury(connector_host *host, const outgoing *events, size_t count, const notes *changes,
                 error *err) {
    connection *self = (connection *)host;
    store *data = host->store;
    buffer letters = {};
    for (const outgoing *event = events; event < events + count; event++) {
        if (data != nullptr) {
            refusal_write_letter(&letters, host->name, buffer_text(&self->place), event);
        } else {
            refusal_log(host->name, buffer_text(&self->place), event);
        }
    }
    char *log = dead_letter_log(host->pipeline);
    bool buried = data == nullptr ||
                  (store_begin(data, err) &&
                   store_end(data,
                             store_append(data, log, letters.data, letters.length, count, err) &&
                                 store_put_notes(data, host->pipeline, self->key, changes, err),
                             err));
    if (buried) self->home->tally.failures += count;
    free(log);
    buffer_free(&letters);
    return buried;
}

// With the connection's lock.
static void pass_halt_on(const connection *self) {
    if (self->port == nullptr || !self->has_halted) return;
    if (!self->may_retry) self->port->owner->stays_down = true;
    pipeline_fail(self->port->owner, PHASE_STOPPING, &self->halt_cause);
}

static void halt(connector_host *host, const error *cause, bool may_retry) {
    connection *self = (connection *)host;
    pthread_mutex_lock(&self->lock);
    self->has_halted = true;
    self->may_retry = may_retry;
    self->halt_cause = *cause;
    error_wrap(&self->halt_cause, "%s", host->name);
    pass_halt_on(self);
    pthread_mutex_unlock(&self->lock);
}

outbox *outboxes_open(connection *link, error *err) {
    outbox_owner owner = {&link->host, link->key, bury, max_failures, halt};
    max_failures(&link->host);
    return outbox_open(&owner, link->class->sink->publisher, err);
}

void outboxes_take_over(connection *kept) {
    pthread_mutex_lock(&kept->lock);
    pass_halt_on(kept);
    pthread_mutex_unlock(&kept->lock);
    if (kept->sink == &OUTBOX_SINK) outbox_foretell(kept->connector, OUTBOX_GOES_ON);
}

bool outboxes_warn_of_unused(const pipeline *self, error *err) {
    notes backlogs = {};
    bool read = self->store == nullptr ||
                store_list_backlogs(self->store, self->home->name, &backlogs, err);
    note one;
    for (size_t cursor = 0; notes_next(&backlogs, &cursor, &one);) {
        bool is_used = false;
        for (size_t i = 0; i < self->plan->sink_count; i++)
            is_used |= strcmp(self->sinks[i].link->key, one.key) == 0;
        if (is_used) continue;
        log_printf(LOG_WARN,
                   "undelivered events wait for the sink \"%s\", which this script does not have",
                   strchr(one.key + strlen("sink/"), '/') + 1);
    }
    notes_free(&backlogs);
    return read;
}

bool outboxes_are_full(const pipeline *self) {
    for (const port *sink = self->sinks; sink < self->sinks + self->plan->sink_count; sink++) {
        if (outbox_of(sink) != nullptr && outbox_is_full(outbox_of(sink))) return true;
    }
    return false;
}

// With the lock. All are told together, so that they finish side by side.
static void foretell_end(const pipeline *self, bool is_soon) {
    for (const port *sink = self->sinks; sink < self->sinks + self->plan->sink_count; sink++) {
        bool is_kept = sink->link->is_kept && self->has_successor && !self->failed;
        if (outbox_of(sink) != nullptr && !is_kept)
            outbox_foretell(outbox_of(sink), is_soon ? OUTBOX_ENDS_SOON : OUTBOX_ENDS);
    }
}

// With the lock. A run whose sources have ended waits without a limit, until it is asked to stop.
static bool may_wait(pipeline *self, const port *sink, int64_t *deadline_ms) {
    bool reloads = self->has_successor || self->next_edition != nullptr;
    int64_t now_ms = clock_steady_ms();
    if (*deadline_ms == 0 && (reloads || self->interrupted || self->failed)) {
        *deadline_ms = (self->interrupted ? self->interrupted_ms : now_ms) +
                       (reloads ? RELOAD_WAIT_MS : STOP_WAIT_MS);
    }
    foretell_end(self, *deadline_ms != 0);
    outbox_figures left = outbox_await(outbox_of(sink), 0);
    if ((left.events == 0 && !left.is_busy) || left.has_halted) return false;
    // A sink in Lua cannot tell that it waits for a service. The trouble may be another's, though.
    left.is_troubled |= sink->link->class->take_script != nullptr && self->interrupted &&
                        now_ms > self->interrupted_ms + RELOAD_WAIT_MS && clients_are_troubled();
    // With a data directory, nothing is lost by leaving a sink that is down.
    return *deadline_ms == 0 ||
           (now_ms < *deadline_ms && !(left.is_troubled && self->store != nullptr));
}

static void tell_of_backlog(pipeline *self, const port *sink) {
    uint64_t left = outbox_await(outbox_of(sink), 0).events;
    if (left == 0) return;
    const char *noun = left == 1 ? "event" : "events";
    if (self->store != nullptr) {
        log_printf(LOG_INFO, "%s: its outbox keeps %" PRIu64 " undelivered %s", sink->link->name,
                   left, noun);
        return;
    }
    error err;
    error_set(&err, "%s: %" PRIu64 " %s could not be delivered; --data DIR would keep them",
              sink->link->name, left, noun);
    pipeline_fail(self, PHASE_BROKEN, &err);
}

void outboxes_finish(pipeline *self) {
    int64_t deadline_ms = 0;
    for (const port *sink = self->sinks; sink < self->sinks + self->plan->sink_count; sink++) {
        if (outbox_of(sink) == nullptr) continue;
        bool is_kept;
        pthread_mutex_lock(&self->lock);
        while (!(is_kept = sink->link->is_kept && self->has_successor && !self->failed) &&
               may_wait(self, sink, &deadline_ms)) {
            pthread_mutex_unlock(&self->lock);
            outbox_await(outbox_of(sink), LOOK_MS);
            pthread_mutex_lock(&self->lock);
        }
        // A reload that comes later must not keep what is stopped here.
        sink->link->is_spent = !is_kept;
        sink->link->is_kept = is_kept;
        pthread_mutex_unlock(&self->lock);
        if (is_kept) continue;
        outbox_stop(outbox_of(sink));
        tell_of_backlog(self, sink);
    }
}

bool outboxes_hold_events(const pipeline_home *home, const char *key, bool may_drain, bool *holds,
                          error *err) {
    char *name = outbox_log(home->name, key);
    outbox_extent extent;
    bool read = store_measure_outbox(home->store, name, &extent, err);
    uint64_t end = extent.end;
    int64_t deadline_ms = clock_steady_ms() + (may_drain ? RELOAD_WAIT_MS : 0);
    while (read && extent.delivered < end && clock_steady_ms() < deadline_ms) {
        uv_sleep(LOOK_MS);
        read = store_measure_outbox(home->store, name, &extent, err);
    }
    *holds = read && extent.delivered < end;
    free(name);
    return read;
}
