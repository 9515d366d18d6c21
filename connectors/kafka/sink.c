#include "connectors/kafka/sink.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "connectors/kafka/sink_parts.h"

enum { ABORT_WAIT_MS = 1000, PROBE_WAIT_MS = 2000, ROOM_WAIT_MS = 100, MARKERS_WAIT_MS = 4000 };
// A batch, by librdkafka's defaults.
enum { LARGE_BYTES = 1000000, LARGE_COUNT = 10000, FIRST_BATCH_WAIT_MS = 5 };

static const kafka_setting DEFAULTS[] = {
    {"partitioner", "murmur2_random"}, // as Java's
    {"linger.ms", "100"},              // a shipment ends with a flush, so this delays nothing
    // The topic's limit decides. A broker hangs up on a request of more than 100 MiB.
    {"message.max.bytes", "100000000"},
    // A transaction that follows another at once is told to come again.
    {"retry.backoff.ms", "5"},
    {},
};

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client) {
    (void)handle;
    if (message->err == 0) return;
    kafka_sink *self = ((kafka_client *)client)->owner;
    size_t index = (const outgoing *)message->_private - self->first_event;
    failed_record failure = {index, message->err, message->partition, message->rkt};
    buffer_append(&self->failed, &failure, sizeof failure);
}

static bool open_client(kafka_sink *self, error *err) {
    const connector_host *connector = self->host->connector;
    char size[32];
    snprintf(size, sizeof size, "%zu", self->batch_bytes);
    const kafka_setting fixed[] = {
        {"transactional.id", self->id},
        {"delivery.report.only.error", "false"},
        {self->batch_bytes > 0 ? "batch.size" : nullptr, size},
        {},
    };
    rd_kafka_conf_t *conf = kafka_configure(connector->options, DEFAULTS, fixed, err);
    if (conf != nullptr) rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    self->client.owner = self;
    return kafka_client_open(&self->client, connector->name, RD_KAFKA_PRODUCER, conf, err);
}

static void abort_transaction(kafka_sink *self) {
    rd_kafka_error_t *outcome = rd_kafka_abort_transaction(self->client.handle, ABORT_WAIT_MS);
    self->in_transaction = outcome != nullptr;
    rd_kafka_error_destroy(outcome);
}

// A broker confirms a commit before it has written the markers that show the records to readers,
// but adds nothing to another transaction until it has. So whatever runs after neap sees them all.
static void await_markers(kafka_sink *self) {
    rd_kafka_t *handle = self->client.handle;
    rd_kafka_error_t *outcome = rd_kafka_begin_transaction(handle);
    self->in_transaction = outcome == nullptr;
    if (outcome == nullptr) outcome = kafka_offer_number(self, MARKERS_WAIT_MS);
    if (outcome != nullptr) {
        log_printf(LOG_WARN,
                   "%s: its last transaction is committed, but may not be readable yet: %s",
                   self->host->connector->name, rd_kafka_error_string(outcome));
    }
    rd_kafka_error_destroy(outcome);
}

// An open transaction would hold back the topic's readers until it timed out.
static void sink_disconnect(void *sink) {
    kafka_sink *self = sink;
    bool is_unsettled = clock_steady_ms() < self->settled_by_ms;
    if (self->host->is_stopping && !self->in_transaction && is_unsettled) await_markers(self);
    if (self->in_transaction) abort_transaction(self);
    self->settled_by_ms = 0;
    self->in_transaction = false;
    kafka_forget_topics(self);
    kafka_client_close(&self->client);
}

static void sink_close(void *sink) {
    kafka_sink *self = sink;
    sink_disconnect(self);
    rd_kafka_consumer_group_metadata_destroy(self->group);
    if (self->number != nullptr) rd_kafka_topic_partition_list_destroy(self->number);
    buffer_free(&self->failed);
    free(self->id);
    free(self);
}

static void *sink_open(publisher_host *host, error *err) {
    kafka_sink *self = memory_zeroed(1, sizeof *self);
    self->host = host;
    self->fixed_topic = option_text(host->connector->options, "topic", nullptr);
    const char *prefix = option_text(host->connector->options, "id_prefix", "neap-");
    self->id = text_format("%s%s", prefix, host->id);
    self->group = rd_kafka_consumer_group_metadata_new(self->id);
    if (open_client(self, err)) return self;
    sink_close(self);
    return nullptr;
}

static bool note_success(kafka_sink *self) {
    kafka_client_works(&self->client);
    self->silences = 0;
    return true;
}

static rd_kafka_resp_err_t probe(kafka_sink *self, int timeout_ms) {
    const rd_kafka_metadata_t *answer;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(self->client.handle, false, nullptr, &answer, timeout_ms);
    if (code == 0) rd_kafka_metadata_destroy(answer);
    return code;
}

// Starting transactions before any broker is known would cost half a second.
static bool await_broker(kafka_sink *self, error *err) {
    patience waiting = {};
    for (rd_kafka_resp_err_t code; (code = probe(self, patience_slice(&waiting))) != 0;) {
        if (!kafka_keep_waiting(self, code, err)) return false;
        rd_kafka_poll(self->client.handle, ROOM_WAIT_MS);
    }
    return true;
}

// Starting them fences any earlier producer, and ends the transaction that it left.
static bool sink_connect(void *sink, uint64_t *end, error *err) {
    kafka_sink *self = sink;
    return (self->client.handle != nullptr || open_client(self, err)) && await_broker(self, err) &&
           kafka_call(self, rd_kafka_init_transactions, "start transactions", err) &&
           kafka_await_fixed_topic(self, err) && kafka_fetch_number(self, end, err) &&
           note_success(self);
}

static rd_kafka_headers_t *copy_headers(const envelope *facts) {
    if (facts->headers_length == 0) return nullptr;
    rd_kafka_headers_t *headers = rd_kafka_headers_new(4);
    value_reader from = {facts->headers, facts->headers + facts->headers_length};
    for (header_field field; headers_next(&from, &field);) {
        rd_kafka_header_add(headers, field.name, field.name_length, field.value,
                            field.value_length);
    }
    return headers;
}

// librdkafka does not copy the payload, and takes a time of 0 for the present.
static rd_kafka_resp_err_t produce(kafka_sink *self, const sink_topic *topic, outgoing *event) {
    const envelope *facts = &event->facts;
    rd_kafka_headers_t *headers = copy_headers(facts);
    rd_kafka_resp_err_t code = rd_kafka_producev(
        self->client.handle, RD_KAFKA_VTYPE_RKT, topic->handle, RD_KAFKA_VTYPE_VALUE,
        facts->is_tombstone ? nullptr : event->payload, event->length, RD_KAFKA_VTYPE_KEY,
        facts->key, (size_t)facts->key_length, RD_KAFKA_VTYPE_TIMESTAMP,
        facts->time_ms > 0 ? facts->time_ms : (int64_t)1, RD_KAFKA_VTYPE_HEADERS, headers,
        RD_KAFKA_VTYPE_OPAQUE, event, RD_KAFKA_VTYPE_END);
    if (code != 0 && headers != nullptr) rd_kafka_headers_destroy(headers);
    return code;
}

static bool produce_all(kafka_sink *self, const shipment *load, error *err) {
    for (outgoing *event = load->events; event < load->events + load->count; event++) {
        if (event->refusal != nullptr) continue;
        if (event->facts.time_ms < 0) {
            outgoing_refuse(event, "its time is before 1970, which Kafka's records cannot hold");
            continue;
        }
        const sink_topic *topic = kafka_topic_of(self, event);
        rd_kafka_resp_err_t code;
        while ((code = produce(self, topic, event)) == RD_KAFKA_RESP_ERR__QUEUE_FULL &&
               rd_kafka_outq_len(self->client.handle) > 0) {
            if (!kafka_flush(self, err) || self->failed.length > 0) return false;
        }
        if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
            outgoing_refuse(event,
                            "its %zu bytes are more than the producer takes; see message.max.bytes "
                            "and queue.buffering.max.kbytes in `config`",
                            event->length);
        } else if (code != 0) {
            return error_set(err, "cannot write the topic \"%s\": %s", topic->name,
                             rd_kafka_err2str(code));
        }
    }
    return true;
}

static bool is_large(const shipment *load) {
    size_t bytes = 0;
    for (size_t i = 0; i < load->count; i++) bytes += load->events[i].length;
    return bytes >= LARGE_BYTES || load->count >= LARGE_COUNT;
}

static rd_kafka_error_t *begin(rd_kafka_t *handle, int timeout_ms) {
    (void)timeout_ms;
    return rd_kafka_begin_transaction(handle);
}

// If the producer cannot go on, the next transaction fails to begin.
static send_result take_back(kafka_sink *self, send_result verdict) {
    if (verdict != SEND_FAILED) abort_transaction(self);
    return verdict;
}

static send_result sink_send(void *sink, const shipment *load, error *err) {
    kafka_sink *self = sink;
    if (!kafka_check_topics(self, load, err)) return SEND_FAILED;
    const outgoing *first = load->events;
    while (first < load->events + load->count && first->refusal != nullptr) first++;
    if (first == load->events + load->count) return SEND_AGAIN;
    if (!kafka_call(self, begin, "begin a transaction", err)) return SEND_FAILED;
    self->in_transaction = true;
    self->failed.length = 0;
    self->first_event = load->events;
    // The number goes first, since librdkafka waits longer to add a partition a second time.
    if (!kafka_store_number(self, kafka_topic_of(self, first)->name, load->end, err))
        return SEND_FAILED;
    bool is_produced = produce_all(self, load, err);
    // A flush spins until the broker has added the partitions to the transaction. Full batches go
    // without one, and the rest would only wait behind them.
    if (is_produced && is_large(load)) rd_kafka_poll(self->client.handle, FIRST_BATCH_WAIT_MS);
    error cause;
    if (!kafka_flush(self, is_produced ? err : &cause)) return SEND_FAILED;
    if (self->failed.length > 0) return take_back(self, kafka_judge_failures(self, load, err));
    return is_produced ? SEND_DONE : SEND_FAILED;
}

static bool sink_commit(void *sink, error *err) {
    kafka_sink *self = sink;
    self->in_transaction = !kafka_call(self, rd_kafka_commit_transaction, "commit", err);
    if (self->in_transaction) return false;
    self->settled_by_ms = clock_steady_ms() + MARKERS_WAIT_MS;
    return note_success(self);
}

static bool sink_tend(void *sink, error *err) {
    kafka_sink *self = sink;
    if (kafka_client_cause(&self->client) == RD_KAFKA_RESP_ERR_NO_ERROR) return true;
    rd_kafka_resp_err_t code = probe(self, PROBE_WAIT_MS);
    return code == 0 ? note_success(self) : kafka_client_explain(&self->client, code, err);
}

static const publisher_class PUBLISHER = {
    .open = sink_open,
    .connect = sink_connect,
    .send = sink_send,
    .commit = sink_commit,
    .tend = sink_tend,
    .disconnect = sink_disconnect,
    .close = sink_close,
    .gap_ms = 5, // a broker takes some milliseconds to finish a transaction that it has confirmed
    .max_events = 16 * 1024,
    .max_bytes = (size_t)2 * 1024 * 1024,
};

const sink_class KAFKA_SINK = {
    .publisher = &PUBLISHER,
    .check_target = kafka_check_topic,
    .guarantee = "exactly once",
    .wants_envelopes = true,
};
