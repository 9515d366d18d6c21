// The pipeline's half of an HTTP source. It reads requests from the front, and answers those that
// it took once their batch is committed. A request lies within one batch, so it is taken whole or
// not at all.
#include "connectors/http/source.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/secret.h"
#include "connectors/http/claim.h"
#include "connectors/http/parcel.h"
#include "connectors/waker.h"

enum { REQUESTS_PER_READ = 256, COMPLAINT_INTERVAL_MS = 1000 };

// A request that is in a batch.
typedef struct promise {
    uint64_t id;
    size_t event_count;
} promise;

typedef struct http_source {
    connector_host *host;
    waker *alarm;
    route_claim claim;
    // By the turn to read, as is the receiving half of `wire`.
    parcel next;
    bool holds_next; // it did not fit the last batch
    bool has_ended;
    int64_t complained_ms;

    pthread_mutex_t lock; // for these, and the sending half of `wire`
    channel wire;
    promise *promises; // by rising id, which also serves as the receipt
    size_t promise_count;
    size_t promise_capacity;
} http_source;

// With the lock.
static void put_answer(http_source *self, uint64_t id, size_t event_count) {
    size_t start = channel_begin(&self->wire, MESSAGE_ANSWER, id);
    varint_write(&self->wire.out, 200);
    varint_write(&self->wire.out, event_count);
    channel_finish(&self->wire, start);
}

// With the lock.
static void put_refusal(http_source *self, uint64_t id, unsigned status, const char *reason) {
    size_t start = channel_begin(&self->wire, MESSAGE_ANSWER, id);
    varint_write(&self->wire.out, status);
    secret_redact(&self->wire.out, reason, strlen(reason));
    channel_finish(&self->wire, start);
}

// The front always reads, so this waits for nothing slow.
static void send_and_unlock(http_source *self) {
    channel_flush(&self->wire);
    pthread_mutex_unlock(&self->lock);
}

static void http_close(void *state) {
    http_source *self = state;
    if (self->wire.fd >= 0) {
        for (size_t i = 0; i < self->promise_count; i++) {
            put_refusal(self, self->promises[i].id, 503,
                        "the pipeline stopped before it had committed these events");
        }
        channel_put(&self->wire, MESSAGE_LEAVE, 0, "");
        channel_flush(&self->wire);
    }
    waker_close(self->alarm);
    channel_close(&self->wire);
    claim_release(&self->claim);
    parcel_free(&self->next);
    pthread_mutex_destroy(&self->lock);
    free(self->promises);
    free(self);
}

static void *http_open(connector_host *host, error *err) {
    http_source *self = memory_zeroed(1, sizeof *self);
    self->host = host;
    self->wire.fd = -1;
    pthread_mutex_init(&self->lock, nullptr);
    route_terms terms;
    if (!terms_read(&terms, host->options, err) ||
        !parcel_init(&self->next, host, terms.max_body, err) ||
        (self->alarm = waker_new(host, err)) == nullptr ||
        !claim_make(&self->claim, host, &terms, &self->wire, err)) {
        http_close(self);
        return nullptr;
    }
    log_printf(LOG_INFO, "listening on %s%s", option_text(host->options, "url", ""),
               host->durable ? "" : "; without --data, a crash can lose what was answered");
    return self;
}

// A sender must not learn the script's errors, nor fill the log with them.
static void complain(http_source *self, const error *cause) {
    int64_t now_ms = clock_steady_ms();
    if (now_ms < self->complained_ms + COMPLAINT_INTERVAL_MS) return;
    self->complained_ms = now_ms;
    log_printf(LOG_WARN, "%s answered 500, as the script failed on a request: %s", self->host->name,
               cause->message);
}

// Returns false if the source must fail.
static bool open_request(http_source *self, channel_message *request, error *err) {
    unsigned status = parcel_open(&self->next, request, err);
    self->holds_next = status == 200 && self->next.events.count > 0;
    if (self->holds_next || status == PARCEL_BROKEN) return self->holds_next;
    if (status == 500) complain(self, err);
    pthread_mutex_lock(&self->lock);
    if (status == 200) {
        put_answer(self, request->id, 0);
    } else {
        put_refusal(
            self, request->id, status,
            status == 500 ? "the script failed on this request; see the log" : err->message);
    }
    send_and_unlock(self);
    return true;
}

static bool add_to_batch(http_source *self, batch *out) {
    promise made = {self->next.id, self->next.events.count};
    if (!parcel_move(&self->next, out)) return false;
    self->holds_next = false;
    out->receipt = made.id;
    pthread_mutex_lock(&self->lock);
    self->promises =
        memory_grow(self->promises, &self->promise_capacity, self->promise_count + 1, sizeof made);
    self->promises[self->promise_count++] = made;
    pthread_mutex_unlock(&self->lock);
    return true;
}

static read_result http_read(void *state, batch *out, error *err) {
    http_source *self = state;
    channel_message heard;
    for (int turn = 0; turn < REQUESTS_PER_READ && !self->has_ended; turn++) {
        if (!self->holds_next) {
            if (!channel_receive(&self->wire, &heard)) break;
            self->has_ended = heard.kind == MESSAGE_END;
            if (!self->has_ended && !open_request(self, &heard, err)) return READ_FAILED;
        }
        if (self->holds_next && !add_to_batch(self, out)) break;
        if (out->data.length >= BATCH_TARGET_BYTES || batch_has_enough(out)) break;
        if (turn + 1 == REQUESTS_PER_READ) self->host->wake(self->host);
    }
    if (out->count > 0) return READ_BATCH;
    if (self->has_ended) return READ_END;
    if (self->wire.has_ended) {
        error_set(err, "%s: the server's HTTP listener has gone", self->host->name);
        return READ_FAILED;
    }
    return waker_on_input(self->alarm, self->wire.fd, err) ? READ_WAIT : READ_FAILED;
}

static void http_committed(void *state, uint64_t receipt) {
    http_source *self = state;
    size_t kept = 0;
    pthread_mutex_lock(&self->lock);
    for (; kept < self->promise_count && self->promises[kept].id <= receipt; kept++) {
        put_answer(self, self->promises[kept].id, self->promises[kept].event_count);
    }
    self->promise_count -= kept;
    memmove(self->promises, self->promises + kept, self->promise_count * sizeof(promise));
    send_and_unlock(self);
}

static void http_wind_down(void *state) {
    http_source *self = state;
    pthread_mutex_lock(&self->lock);
    channel_put(&self->wire, MESSAGE_WIND_DOWN, 0, "");
    send_and_unlock(self);
}

const source_class HTTP_SOURCE = {
    .open = http_open,
    .read = http_read,
    .committed = http_committed,
    .wind_down = http_wind_down,
    .close = http_close,
    .is_endless = true,
    .has_envelopes = true,
};
