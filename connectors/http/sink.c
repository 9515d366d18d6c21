// neap.http as a sink: one request at a time, in order.
//
// A request's idempotency key names its events by their numbers, so after a crash they must be cut
// into the same requests. A shipment starts where it did, and is cut by numbers alone: at `batch`,
// and then in halves for as long as the service refuses a part. A part with a dead letter in it was
// refused before, so it is halved without asking.
#include "connectors/http/sink.h"

#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "connectors/http/sink_parts.h"

enum { DEFAULT_BATCH_EVENTS = 1000, DEFAULT_TIMEOUT_MS = 30000, SILENCE_MS = 5000 };
enum { MAX_ANSWER_BYTES = 256 * 1024 };

static const char *const METHODS[] = {"POST", "PUT", "PATCH"};

static bool read_terms(http_sink *self, const options *given, format kind, error *err) {
    if (!remote_read(&self->to, given, err)) return false;
    const char *method = option_text(given, "method", "POST");
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        if (strcasecmp(method, METHODS[i]) == 0) self->method = METHODS[i];
    }
    if (self->method == nullptr)
        return error_set(err, "a sink's `method` must be POST, PUT or PATCH, not \"%s\"", method);
    if (option_number(given, "timeout", 1) < 1)
        return error_set(err, "`timeout` must be at least \"1ms\"");
    bool batches = option_flag(given, "batch", kind != FORMAT_BYTES);
    double count = option_number(given, "batch", batches ? DEFAULT_BATCH_EVENTS : -1);
    if (count == 0) return error_set(err, "`batch` must be true, false or a number from 1");
    if (count > 0 && kind == FORMAT_BYTES)
        return error_set(err, "nothing would part the events of a `batch` in the format bytes");
    self->batch_events = count > 0 ? (uint64_t)count : 0;
    return true;
}

bool http_sink_check(const options *given, format kind, error *err) {
    http_sink trial = {};
    bool is_sound = read_terms(&trial, given, kind, err);
    remote_free(&trial.to);
    return is_sound;
}

// libcurl calls it about once a second, if nothing else happens.
static int on_progress(void *sink, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d) {
    (void)a, (void)b, (void)c, (void)d;
    http_sink *self = sink;
    if (clock_steady_ms() - self->sent_ms >= SILENCE_MS) {
        error silence;
        error_set(&silence, "%s does not answer", self->to.origin);
        self->host->report_trouble(self->host, silence.message);
    }
    return self->host->is_stopping;
}

static void sink_close(void *sink) {
    http_sink *self = sink;
    transfer_close(&self->wire);
    remote_free(&self->to);
    curl_slist_free_all(self->headers);
    buffer_free(&self->body);
    free(self->url);
    free(self);
}

static void *sink_open(publisher_host *host, error *err) {
    http_sink *self = memory_zeroed(1, sizeof *self);
    const options *given = host->connector->options;
    self->host = host;
    if (!read_terms(self, given, host->connector->format, err)) {
        sink_close(self);
        return nullptr;
    }
    const remote *to = &self->to;
    self->url = text_format("%s%s%s%s", to->origin, to->path, to->query != nullptr ? "?" : "",
                            to->query != nullptr ? to->query : "");
    self->to.max_body = MAX_ANSWER_BYTES;
    transfer_open(&self->wire, to, given);
    CURL *easy = self->wire.easy;
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
                     (long)option_number(given, "timeout", DEFAULT_TIMEOUT_MS));
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, self);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    return self;
}

// The status alone decides, whatever becomes of the answer's body.
static send_result request(http_sink *self, error *err) {
    const char *body = buffer_text(&self->body);
    transfer_prepare(&self->wire, self->method, self->url, self->headers, body, self->body.length);
    self->sent_ms = clock_steady_ms();
    CURLcode result = curl_easy_perform(self->wire.easy);
    long status = transfer_status(&self->wire);
    if (status < 200) {
        if (transfer_judge(&self->wire, result, err) == TRANSFER_ANSWERED)
            error_set(err, "its answer has no status");
        // This message has the time taken in it, and each new text is logged.
        if (result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT)
            error_set(err, "%s", curl_easy_strerror(result));
        error_wrap(err, "cannot send to %s", self->to.origin);
        return SEND_FAILED;
    }
    if (status < 300) return SEND_DONE;
    if (status < 400) {
        error_set(
            err, "%s redirects with the status %ld, which a sink does not follow; give the new URL",
            self->to.origin, status);
        return SEND_FAILED;
    }
    http_sink_describe_answer(self, err);
    return transfer_wants_retry(&self->wire, &self->host->retry_after_ms) ? SEND_FAILED
                                                                          : SEND_REFUSED;
}

// Whether the last refusal would be the same for any part of the request.
static bool blames_request(const http_sink *self) {
    long status = transfer_status(&self->wire);
    return status == 401 || status == 405 || status == 407 || status == 415;
}

static bool share_request(const outgoing *a, const outgoing *b) {
    size_t length = a->facts.headers_length;
    return b->refusal == nullptr && b->facts.headers_length == length &&
           (length == 0 || memcmp(a->facts.headers, b->facts.headers, length) == 0);
}

// A replayed letter keeps the format that it had.
static bool fits_one_request(const http_sink *self, const shipment *part) {
    if (part->count != part->end - part->start || part->start < self->delivered) return false;
    if (part->count > 1 && part->events->head->format == FORMAT_BYTES) return false;
    for (size_t i = 0; i < part->count; i++) {
        if (!share_request(part->events, &part->events[i])) return false;
    }
    return true;
}

static shipment part_before(const shipment *whole, uint64_t end) {
    shipment part = {whole->events, 0, end, whole->start};
    while (part.count < whole->count && part.events[part.count].number < end) part.count++;
    return part;
}

static bool deliver(http_sink *self, const shipment *part, error *err) {
    if (part->count == 0 || part->end <= self->delivered) return true;
    if (self->host->is_stopping) return error_set(err, "the sink is stopping");
    if (fits_one_request(self, part)) {
        bool is_composed = http_sink_compose(self, part->events, part->count, err);
        send_result result = is_composed ? request(self, err) : SEND_REFUSED;
        if (result == SEND_FAILED) return false;
        if (result == SEND_DONE || part->count == 1 || !is_composed || blames_request(self)) {
            for (size_t i = 0; result == SEND_REFUSED && i < part->count; i++) {
                outgoing_refuse(&part->events[i], "%s", err->message);
            }
            self->delivered = part->end;
            return true;
        }
    }
    if (part->end - part->start == 1) return true;
    uint64_t middle = part->start + (part->end - part->start) / 2;
    shipment first = part_before(part, middle);
    shipment second = {part->events + first.count, part->count - first.count, part->end, middle};
    return deliver(self, &first, err) && deliver(self, &second, err);
}

static send_result sink_send(void *sink, const shipment *load, error *err) {
    http_sink *self = sink;
    uint64_t most = self->batch_events > 0 ? self->batch_events : 1;
    shipment part =
        part_before(load, load->end - load->start > most ? load->start + most : load->end);
    for (size_t i = 0; i < part.count; i++) http_sink_screen(self, &part.events[i]);
    if (!deliver(self, &part, err)) return SEND_FAILED;
    self->host->early_end = part.end;
    return SEND_DONE;
}

static const publisher_class PUBLISHER = {
    .open = sink_open,
    .send = sink_send,
    .close = sink_close,
    .max_events = BATCH_TARGET_BYTES,
    .max_bytes = 1,
};

const sink_class HTTP_SINK = {
    .publisher = &PUBLISHER,
    .guarantee = "at least once",
    .wants_envelopes = true,
    .default_format = FORMAT_JSON,
};
