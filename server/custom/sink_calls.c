// When a sink's calls start and end, and what is delivered again.

#include "base/clock.h"
#include "base/log.h"
#include "custom/sink_parts.h"

enum { HURRIED_WINDOW_MS = 1000, MOST_IDLE_RETURNS = 10, MOST_LAST_RETRY_MS = 1000 };
enum { MOST_GAPS = 100000, AMPLE_READY_BYTES = 2 * MOST_BATCH_BYTES, FEW_READY_EVENTS = 4096 };
// Waking the courier for each of many small batches would cost more than they do.
enum { WATCH_MS = 2 };

// What one call of `manage` works with.
typedef struct look {
    custom_sink *sink;
    lending_facts box;
    int64_t now_ms;
    int64_t *due_ms;
    size_t call_count;
    uint64_t freed_bytes;
} look;

void custom_sink_close_call(custom_sink *self) {
    if (self->open == nullptr) return;
    self->open->was_closed = true;
    self->open = nullptr;
    pthread_cond_broadcast(&self->crew->changed);
}

static bool has_events(const look *now) {
    return now->sink->ready.first != nullptr || now->sink->fetched < now->box.end;
}

// The same events in the same call would pass the same limit again.
static void adjust_call_size(custom_sink *self, const sink_runner *call) {
    if (call->base.overrun != OVERRUN_NONE && call->event_count > 0) {
        self->call_events = (call->event_count + 1) / 2;
    } else if (!call->base.has_failed && call->event_count >= self->call_events) {
        self->call_events += self->call_events / 8 + 1;
    }
}

static void note_setback(look *now, const sink_runner *call) {
    custom_sink *self = now->sink;
    bool gives_up_soon = now->box.ending != OUTBOX_GOES_ON && !call->base.has_failed;
    if (call->base.has_failed) {
        self->trouble = call->base.failure;
        self->wants_call = true;
    } else {
        error_set(&self->trouble, "its function returned %s, so the events come again",
                  call->held_count > 0 ? "with tokens that it had not acknowledged"
                                       : "without taking a batch");
    }
    self->idle_returns = gives_up_soon ? self->idle_returns + 1 : 0;
    backoff_extend(&self->retry, LEAST_RETRY_MS,
                   gives_up_soon ? MOST_LAST_RETRY_MS : MOST_RETRY_MS);
}

static void conclude(look *now, sink_runner *call) {
    custom_sink *self = now->sink;
    if (self->open == call) self->open = nullptr;
    self->has_called = true;
    self->rewinds |= call->held_count > 0;
    if (call->base.outdated_ms == 0) {
        adjust_call_size(self, call);
        bool has_shirked = call->event_count == 0 && !call->was_closed && has_events(now);
        if (call->base.has_failed || call->held_count > 0 || has_shirked) note_setback(now, call);
    }
    crew_release(&call->base);
}

static void review_calls(look *now) {
    custom_sink *self = now->sink;
    for (runner *one = self->crew->runners, *next; one != nullptr; one = next) {
        next = one->next;
        if (one->state == RUNNER_IDLE) continue;
        if (one->state == RUNNER_RETURNED ||
            (one->outdated_ms != 0 &&
             is_due(one->outdated_ms + self->grace_ms, now->now_ms, now->due_ms))) {
            conclude(now, (sink_runner *)one);
        } else {
            now->call_count++;
        }
    }
}

// What later calls have acknowledged is not done either, so all of them end first.
static void rewind_if_needed(look *now) {
    custom_sink *self = now->sink;
    if (self->rewinds) custom_sink_close_call(self);
    if (!self->rewinds || now->call_count > 0) return;
    batch_list_clear(&self->ready);
    self->ready_events = self->ledger.count = 0;
    self->fetched = now->box.delivered;
    self->rewinds = false;
}

static void follow_clock(look *now) {
    custom_sink *self = now->sink;
    if (self->window_ms == 0 || !is_due(self->window_end_ms, now->now_ms, now->due_ms)) return;
    int64_t passed = (now->now_ms - self->window_end_ms) / self->window_ms + 1;
    self->window_end_ms += passed * self->window_ms;
    is_due(self->window_end_ms, now->now_ms, now->due_ms);
    self->wants_call = true;
    if (self->open != nullptr && self->open->began_ms != 0) self->open->is_overdue = true;
}

// Its tokens fill the outbox, so no more can come until it acknowledges them.
static bool is_in_own_way(const look *now, const sink_runner *call) {
    if (now->sink->ledger.count < MOST_GAPS &&
        !(now->box.is_full && call->is_waiting && call->held_count > 0 && !has_events(now) &&
          now->call_count == 1)) {
        return false;
    }
    log_printf(LOG_WARN, "%s: its batches end early, since it holds %s", now->sink->crew->name,
               now->box.is_full ? "all that its `buffer` takes" : "too many tokens");
    return true;
}

static bool must_close(look *now, const sink_runner *call) {
    custom_sink *self = now->sink;
    bool is_overdue = call->is_overdue;
    if (now->box.ending == OUTBOX_ENDS_SOON && call->began_ms != 0) {
        int64_t since_ms = call->began_ms > self->hurried_ms ? call->began_ms : self->hurried_ms;
        is_overdue |= is_due(since_ms + HURRIED_WINDOW_MS, now->now_ms, now->due_ms);
    }
    if (!has_events(now) && (is_overdue || now->box.ending != OUTBOX_GOES_ON)) return true;
    // However short its window, a call gets a batch if there is one.
    return (is_overdue && call->event_count > 0) || is_in_own_way(now, call);
}

static void start_call_if_wanted(look *now) {
    custom_sink *self = now->sink;
    bool is_wanted = has_events(now) || (self->wants_call && now->box.ending == OUTBOX_GOES_ON) ||
                     (!self->has_called && now->call_count == 0);
    if (!is_wanted || self->open != nullptr || self->rewinds || now->call_count > self->eager ||
        !is_due(self->retry.due_ms, now->now_ms, now->due_ms)) {
        return;
    }
    sink_runner *call = self->open = (sink_runner *)crew_call(self->crew, &self->trouble);
    if (call == nullptr) {
        backoff_extend(&self->retry, LEAST_RETRY_MS, MOST_RETRY_MS);
        is_due(self->retry.due_ms, now->now_ms, now->due_ms);
        return;
    }
    call->began_ms = 0;
    call->event_count = call->held_count = 0;
    call->is_overdue = call->was_closed = self->wants_call = false;
    now->call_count++;
}

// With the lock. Returns whether anything more is done.
static bool settle(look *now) {
    custom_sink *self = now->sink;
    span done;
    self->is_watched = ledger_take(&self->ledger, (double)now->box.delivered, &done);
    if (!self->is_watched) return false;
    is_due(now->now_ms + WATCH_MS, now->now_ms, now->due_ms);
    now->box.delivered = (uint64_t)done.end;
    now->freed_bytes = (uint64_t)done.weight;
    self->retry = (backoff){};
    self->idle_returns = 0;
    return true;
}

// Without the lock, since the store may be read.
static bool fetch(look *now, uint64_t ready_events, size_t ready_bytes, error *err) {
    custom_sink *self = now->sink;
    batch_list more = {};
    uint64_t first = self->fetched;
    bool is_read = true;
    while (is_read && self->fetched < now->box.end &&
           ready_events + self->fetched - first < 4 * self->batch_events + FEW_READY_EVENTS &&
           ready_bytes + more.bytes < AMPLE_READY_BYTES) {
        held_batch *next = lending_borrow(self->host, self->fetched, err);
        is_read = next != nullptr;
        if (is_read) self->fetched += next->facts.count;
        if (is_read) batch_list_add(&more, next);
    }
    if (more.first == nullptr) return is_read;
    pthread_mutex_lock(&self->crew->lock);
    while (more.first != nullptr) batch_list_add(&self->ready, batch_list_take(&more));
    self->ready_events += self->fetched - first;
    self->refill_below = self->fetched < now->box.end ? (self->ready_events + 1) / 2 : 0;
    pthread_mutex_unlock(&self->crew->lock);
    pthread_cond_broadcast(&self->crew->changed);
    return is_read;
}

static void report(custom_sink *self, bool works) {
    bool has_news = *self->trouble.message != '\0';
    if (!has_news && !(works && self->is_troubled)) return;
    self->host->report_trouble(self->host, has_news ? self->trouble.message : nullptr);
    self->is_troubled = has_news;
    *self->trouble.message = '\0';
}

manage_result custom_sink_manage(void *publisher, int64_t *due_ms, error *err) {
    custom_sink *self = publisher;
    look now = {self, lending_look(self->host), clock_steady_ms()};
    now.due_ms = due_ms;
    if (!self->has_started) self->fetched = now.box.delivered;
    self->has_started = true;
    if (now.box.ending != OUTBOX_ENDS_SOON) self->hurried_ms = 0;
    if (now.box.ending == OUTBOX_ENDS_SOON && self->hurried_ms == 0) self->hurried_ms = now.now_ms;

    pthread_mutex_lock(&self->crew->lock);
    bool has_settled = settle(&now);
    now.box.is_full &= !has_settled;
    review_calls(&now);
    follow_clock(&now);
    if (self->open != nullptr && must_close(&now, self->open)) custom_sink_close_call(self);
    rewind_if_needed(&now);
    if (self->idle_returns < MOST_IDLE_RETURNS) start_call_if_wanted(&now);
    bool is_at_rest =
        self->open != nullptr && self->open->is_waiting && now.box.delivered == now.box.end;
    uint64_t ready_events = self->ready_events;
    self->refill_below = self->fetched < now.box.end ? (ready_events + 1) / 2 : 0;
    size_t ready_bytes = self->ready.bytes;
    pthread_mutex_unlock(&self->crew->lock);

    if (has_settled) lending_settle(self->host, now.box.delivered, now.freed_bytes);
    report(self, has_settled || is_at_rest);
    lending_set_busy(self->host, now.call_count > 0 || !self->has_called);
    if (self->idle_returns >= MOST_IDLE_RETURNS) {
        error_set(err,
                  "the input has ended, and its function has returned %d times without "
                  "acknowledging the next batch; call batch.token:ack()",
                  MOST_IDLE_RETURNS);
        return MANAGE_GIVES_UP;
    }
    return fetch(&now, ready_events, ready_bytes, err) ? MANAGE_GOES_ON : MANAGE_STORE_FAILED;
}
