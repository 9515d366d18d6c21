// A broker refuses a whole batch for one record's sake, and librdkafka then fails the rest of the
// transaction too. This finds the records that are to blame, where that can be told.
#include <stdlib.h>

#include "connectors/kafka/sink_parts.h"

// No less than a record takes in a batch, beside its key, value and headers.
enum { RECORD_OVERHEAD_BYTES = 32 };

static bool is_about_size(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
}

// NULL unless the error is about what a record holds.
static const char *hint_for(rd_kafka_resp_err_t code) {
    if (is_about_size(code)) return "see the topic's max.message.bytes";
    if (code == RD_KAFKA_RESP_ERR_INVALID_RECORD) return "a compacted topic needs a key";
    if (code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION) return "see the broker's policies";
    if (code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP) {
        return "see the topic's message.timestamp.after.max.ms and message.timestamp.before.max.ms";
    }
    return nullptr;
}

static size_t size_of(const outgoing *event) {
    return event->length + event->facts.key_length + event->facts.headers_length;
}

static void describe(const outgoing *event, rd_kafka_resp_err_t code, error *out) {
    error_set(out, "Kafka refuses this record of %zu bytes: %s; %s", size_of(event),
              rd_kafka_err2str(code), hint_for(code));
}

static size_t present_batch_bytes(const kafka_sink *self) {
    char text[32] = "";
    rd_kafka_conf_get(rd_kafka_conf(self->client.handle), "batch.size", text,
                      &(size_t){sizeof text});
    return strtoul(text, nullptr, 10);
}

// The failures in one partition that have one cause.
typedef struct suspects {
    const failed_record *first;
    size_t count;
    size_t bytes;
} suspects;

static void add_suspect(suspects *self, const failed_record *one, const outgoing *event) {
    if (self->first == nullptr) self->first = one;
    if (one->code != self->first->code || one->topic != self->first->topic ||
        one->partition != self->first->partition) {
        return;
    }
    self->count++;
    self->bytes += size_of(event) + RECORD_OVERHEAD_BYTES;
}

// A batch that is too large may hold only records that fit, and librdkafka does not split it.
static send_result shrink_batches(kafka_sink *self, const suspects *found, error *err) {
    size_t present = present_batch_bytes(self);
    self->batch_bytes = (found->bytes < present ? found->bytes : present) / 2;
    error_set(err, "the topic \"%s\" takes only smaller batches; trying %zu bytes",
              rd_kafka_topic_name(found->first->topic), self->batch_bytes);
    return SEND_FAILED;
}

send_result kafka_judge_failures(kafka_sink *self, const shipment *load, error *err) {
    const failed_record *first = (const failed_record *)self->failed.data;
    const failed_record *end = first + self->failed.length / sizeof *first;
    size_t batch_bytes = present_batch_bytes(self);
    suspects found = {};
    bool has_refused = false;
    error reason;
    for (const failed_record *one = first; one < end; one++) {
        outgoing *event = &load->events[one->index];
        if (one->code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED && event->target != nullptr) {
            outgoing_refuse(event, "cannot write the topic \"%s\": %s", event->target,
                            rd_kafka_err2str(one->code));
            has_refused = true;
        } else if (hint_for(one->code) != nullptr && size_of(event) >= batch_bytes) {
            // It had a batch to itself.
            describe(event, one->code, &reason);
            outgoing_refuse(event, "%s", reason.message);
            has_refused = true;
        } else if (hint_for(one->code) != nullptr) {
            add_suspect(&found, one, event);
        }
    }
    if (has_refused) return SEND_AGAIN;
    if (found.count == 0) {
        kafka_client_explain(&self->client, first->code, err);
        error_wrap(err, "cannot write the topic \"%s\"", rd_kafka_topic_name(first->topic));
        return SEND_FAILED;
    }
    outgoing *event = &load->events[found.first->index];
    describe(event, found.first->code, err);
    if (found.count > 1) {
        bool may_shrink = is_about_size(found.first->code) && batch_bytes > 1;
        return may_shrink ? shrink_batches(self, &found, err) : SEND_REFUSED;
    }
    outgoing_refuse(event, "%s", err->message);
    return SEND_AGAIN;
}
