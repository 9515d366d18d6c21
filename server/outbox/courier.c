// The thread that drives a publisher.
#include <inttypes.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/log.h"
#include "outbox/parts.h"

enum { LEAST_BACKOFF_MS = 50, MOST_BACKOFF_MS = 5000, TEND_INTERVAL_MS = 1000 };
// Checkpoints trim as they append. If none comes, the courier does it after this much.
enum { TRIM_DELAY_MS = 500, TRIM_AT_BYTES = 32 * 1024 * 1024 };

static const int64_t NEVER_MS = INT64_MAX / 2;

typedef enum outcome { GOES_ON, TARGET_FAILED, STORE_FAILED, RUN_ENDS } outcome;

typedef struct courier {
    outbox *box;
    bool is_connected;
    size_t most_events;   // fewer than the publisher takes, after a refusal that named no event
    uint64_t suspect_end; // of the last shipment that met with one
    int64_t backoff_ms;
    int64_t call_due_ms; // of the next `connect` or `tend`
    int64_t ship_due_ms;
} courier;

static void succeed(courier *self) {
    self->box->host.report_trouble(&self->box->host, nullptr);
    self->call_due_ms = clock_steady_ms() + TEND_INTERVAL_MS;
    self->backoff_ms = 0;
}

static void disconnect(courier *self) {
    outbox *box = self->box;
    if (self->is_connected && box->class->disconnect != nullptr)
        box->class->disconnect(box->publisher);
    self->is_connected = false;
}

static void back_off(courier *self, const error *cause) {
    publisher_host *host = &self->box->host;
    if (!host->is_stopping) host->report_trouble(host, cause->message);
    disconnect(self);
    self->backoff_ms = self->backoff_ms == 0 ? LEAST_BACKOFF_MS : 2 * self->backoff_ms;
    if (self->backoff_ms > MOST_BACKOFF_MS) self->backoff_ms = MOST_BACKOFF_MS;
    int64_t wait_ms =
        host->retry_after_ms > self->backoff_ms ? host->retry_after_ms : self->backoff_ms;
    self->call_due_ms = clock_steady_ms() + wait_ms;
    host->retry_after_ms = 0;
}

static bool lift_stored_limit(outbox *box, error *err) {
    if (!box->has_stored_limit) return true;
    notes changes = {};
    notes_remove(&changes, "limit");
    box->has_stored_limit = !box->owner.host->save(box->owner.host, &changes, err);
    notes_free(&changes);
    return !box->has_stored_limit;
}

// A target that is behind has forgotten its number, or is another one, and gets the rest.
static outcome connect_publisher(courier *self, error *err) {
    outbox *box = self->box;
    uint64_t end = 0;
    self->is_connected = true;
    if (box->class->connect != nullptr && !box->class->connect(box->publisher, &end, err)) {
        return TARGET_FAILED;
    }
    if (end > box->limit) {
        error_set(
            err,
            "the target has %" PRIu64 " events from this outbox, which has sent at most %" PRIu64
            "; the data directory is an old copy, or a copy of it has run. To go on from here "
            "and accept repeats, give the sink another `name`",
            end, box->limit);
        return RUN_ENDS;
    }
    if (box->class->commit != nullptr && end == 0 && box->delivered > 0 &&
        box->delivered < box->limit) {
        log_printf(LOG_WARN,
                   "%s: the target has forgotten this outbox's number; if it took events just "
                   "before a crash or an outage, they will repeat",
                   box->owner.host->name);
    }
    fault_pass(FAULT_OUTBOX_CONNECTED);
    if (!lift_stored_limit(box, err) || !cargo_advance(box, end, err)) return STORE_FAILED;
    self->call_due_ms = clock_steady_ms() + TEND_INTERVAL_MS;
    // With events waiting, only their delivery shows that the trouble is over.
    if (outbox_await(box, 0).events == 0) succeed(self);
    return GOES_ON;
}

static shipment next_shipment(const courier *self) {
    const outbox *box = self->box;
    const cargo *load = &box->cargo;
    shipment next = {load->events + load->next, load->count - load->next, load->end,
                     box->delivered};
    while (next.count > 0 && next.events[next.count - 1].number >= box->halt_at) next.count--;
    if (next.count > self->most_events) next.count = self->most_events;
    if (load->next + next.count < load->count) next.end = next.events[next.count].number;
    return next;
}

static outcome confirm(courier *self, const shipment *sent, error *err) {
    outbox *box = self->box;
    bool halts = box->halt_at < sent->end;
    if (halts && box->class->commit != nullptr) {
        disconnect(self);
        self->call_due_ms = 0;
        return GOES_ON;
    }
    fault_pass(FAULT_OUTBOX_SENT);
    if (box->class->commit != nullptr && !box->class->commit(box->publisher, err))
        return TARGET_FAILED;
    fault_pass(FAULT_OUTBOX_PUBLISHED);
    succeed(self);
    self->ship_due_ms = clock_steady_ms() + box->class->gap_ms;
    if (sent->end >= self->suspect_end) {
        size_t most = box->class->max_events;
        self->most_events = self->most_events < most / 2 ? 2 * self->most_events : most;
    }
    return cargo_advance(box, halts ? box->halt_at : sent->end, err) ? GOES_ON : STORE_FAILED;
}

static outcome ship(courier *self, error *err) {
    outbox *box = self->box;
    if (box->cargo.batches.first == nullptr && !cargo_load(box, err)) return STORE_FAILED;
    shipment next = next_shipment(self);
    if (next.count == 0) return cargo_advance(box, next.end, err) ? GOES_ON : STORE_FAILED;
    if (next.end > box->limit) box->limit = next.end;
    error cause;
    send_result result = box->class->send(box->publisher, &next, &cause);
    if (result == SEND_REFUSED && next.count == 1) {
        outgoing_refuse(next.events, "%s", cause.message);
        self->suspect_end = 0;
    } else if (result == SEND_REFUSED) {
        self->most_events = next.count / 2;
        self->suspect_end = next.end;
    }
    if (!refusals_settle(box, &next, err)) return STORE_FAILED;
    if (result == SEND_FAILED) *err = cause;
    if (box->host.early_end != 0) next.end = box->host.early_end;
    box->host.early_end = 0;
    return result == SEND_DONE     ? confirm(self, &next, err)
           : result == SEND_FAILED ? TARGET_FAILED
                                   : GOES_ON;
}

static outcome tend(courier *self, error *err) {
    if (!self->box->class->tend(self->box->publisher, err)) return TARGET_FAILED;
    succeed(self);
    return GOES_ON;
}

// These two with the lock.
static int64_t trim_due_ms(const outbox *box) {
    if (box->delivered == box->trimmed) return NEVER_MS;
    return box->untrimmed_bytes >= TRIM_AT_BYTES ? 0 : box->untrimmed_since_ms + TRIM_DELAY_MS;
}

static int64_t ship_due_ms(const courier *self) {
    const outbox *box = self->box;
    if (!self->is_connected || box->delivered == box->end) return NEVER_MS;
    bool is_full = box->cargo.batches.first != nullptr ||
                   box->backlog_bytes >= box->class->max_bytes ||
                   box->end - box->delivered >= box->class->max_events || outbox_is_full(box);
    return is_full ? 0 : self->ship_due_ms;
}

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

// Does what is due, or else waits for that or for a change.
static outcome take_turn(courier *self, error *err) {
    outbox *box = self->box;
    if (box->delivered >= box->halt_at) {
        *err = box->halt_cause;
        return RUN_ENDS;
    }
    int64_t call_ms =
        !self->is_connected || box->class->tend != nullptr ? self->call_due_ms : NEVER_MS;
    int64_t now_ms = clock_steady_ms();
    pthread_mutex_lock(&box->lock);
    int64_t trim_ms = trim_due_ms(box);
    int64_t ship_ms = ship_due_ms(self);
    bool shrinks = box->may_shrink && box->trimmed == box->end;
    int64_t due_ms = earlier(earlier(trim_ms, ship_ms), call_ms);
    if (!shrinks && due_ms > now_ms && !box->host.is_stopping) outbox_wait_until(box, due_ms);
    pthread_mutex_unlock(&box->lock);
    if (trim_ms <= now_ms) return outbox_trim(box, err) ? GOES_ON : STORE_FAILED;
    if (ship_ms <= now_ms) return ship(self, err);
    if (call_ms <= now_ms) return (self->is_connected ? tend : connect_publisher)(self, err);
    return !shrinks || outbox_shrink(box, err) ? GOES_ON : STORE_FAILED;
}

static outcome take_lending_turn(courier *self, error *err) {
    outbox *box = self->box;
    pthread_mutex_lock(&box->lock);
    int64_t trim_ms = trim_due_ms(box);
    bool shrinks = box->may_shrink && box->trimmed == box->end;
    if (!box->has_news && !shrinks && !box->host.is_stopping)
        outbox_wait_until(box, trim_ms < self->call_due_ms ? trim_ms : self->call_due_ms);
    box->has_news = false;
    pthread_mutex_unlock(&box->lock);
    if (trim_ms <= clock_steady_ms() && !outbox_trim(box, err)) return STORE_FAILED;
    if (shrinks && !outbox_shrink(box, err)) return STORE_FAILED;
    self->call_due_ms = NEVER_MS;
    manage_result result = box->class->manage(box->publisher, &self->call_due_ms, err);
    if (result == MANAGE_GOES_ON) return GOES_ON;
    return result == MANAGE_GIVES_UP ? RUN_ENDS : STORE_FAILED;
}

void *courier_main(void *argument) {
    outbox *box = argument;
    courier self = {box, .most_events = box->class->max_events};
    outcome last = GOES_ON;
    error err;
    while (last < STORE_FAILED && !box->host.is_stopping) {
        last = (box->class->manage != nullptr ? take_lending_turn : take_turn)(&self, &err);
        if (last == TARGET_FAILED) back_off(&self, &err);
    }
    if (last != STORE_FAILED && box->owner.host->durable && !outbox_trim(box, &err))
        last = STORE_FAILED;
    disconnect(&self);
    if (last < STORE_FAILED) return nullptr;
    box->owner.halt(box->owner.host, &err, last == STORE_FAILED);
    pthread_mutex_lock(&box->lock);
    box->has_halted = true;
    pthread_mutex_unlock(&box->lock);
    pthread_cond_broadcast(&box->changed);
    return nullptr;
}
