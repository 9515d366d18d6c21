// What the files of the sink share. All is on the publisher's thread.
#pragma once

#include "connectors/kafka/client.h"
#include "connectors/publisher.h"

typedef struct sink_topic {
    char *name;
    rd_kafka_topic_t *handle;    // NULL unless it exists
    rd_kafka_resp_err_t refusal; // why it cannot be written
    uint64_t checked_for;        // the last shipment for which that was asked
    int64_t first_asked_ms;
} sink_topic;

// A record that the broker has not taken.
typedef struct failed_record {
    size_t index; // in the shipment
    rd_kafka_resp_err_t code;
    int32_t partition;
    const rd_kafka_topic_t *topic;
} failed_record;

typedef struct kafka_sink {
    publisher_host *host;
    const char *fixed_topic; // NULL if a function chooses
    char *id;                // of the transactions, and of the group
    size_t batch_bytes;      // 0 until a topic has refused a batch for its size
    kafka_client client;
    rd_kafka_consumer_group_metadata_t *group;
    rd_kafka_topic_partition_list_t *number; // as the last transaction had it, or NULL
    void *topics;                            // a search tree
    sink_topic *fixed;
    size_t missing_topic_count;
    uint64_t shipment_count;
    bool in_transaction;
    int64_t settled_by_ms;       // until then, readers may not yet see the last commit
    unsigned silences;           // slices without an answer, since the last success
    const outgoing *first_event; // of the shipment
    buffer failed;               // of `failed_record`s
} kafka_sink;

// A call that waits is made in slices, which grow. Zero it before the first.
typedef struct patience {
    int slice_ms;
} patience;

// sink_calls.c

int patience_slice(patience *self);
// After a slice without an answer, says why. Returns false, with `err`, if the sink is stopping.
bool kafka_keep_waiting(kafka_sink *self, rd_kafka_resp_err_t code, error *err);
typedef rd_kafka_error_t *transaction_call(rd_kafka_t *handle, int timeout_ms);
// Repeats the call for as long as librdkafka allows. `action` completes "cannot ...".
bool kafka_call(kafka_sink *self, transaction_call *call, const char *action, error *err);
// Waits until all records have arrived, or some have failed.
bool kafka_flush(kafka_sink *self, error *err);
// Adds the number to the open transaction. It needs a topic that exists to hang on.
bool kafka_store_number(kafka_sink *self, const char *topic, uint64_t number, error *err);
// One try at adding the last number again.
rd_kafka_error_t *kafka_offer_number(kafka_sink *self, int timeout_ms);
// The highest that is committed, or 0.
bool kafka_fetch_number(kafka_sink *self, uint64_t *number, error *err);

// sink_topics.c

// Waits until the sink's one topic can be written.
bool kafka_await_fixed_topic(kafka_sink *self, error *err);
// Asks about the topics that the events need, and refuses those whose topic cannot be written.
bool kafka_check_topics(kafka_sink *self, const shipment *load, error *err);
// After that check, for an event that has passed it.
const sink_topic *kafka_topic_of(kafka_sink *self, const outgoing *event);
void kafka_forget_topics(kafka_sink *self);

// sink_refusals.c. Finds out what the `failed` records mean.
send_result kafka_judge_failures(kafka_sink *self, const shipment *load, error *err);
