// A librdkafka handle whose log goes to neap's, and which remembers why it last failed to reach a
// broker. One broker of several may be down without harm, so that is no trouble in itself: it
// explains a request that has failed.
#pragma once

#include <pthread.h>

#include "connectors/kafka/settings.h"

// It must not move while it is open. It is the `opaque` of librdkafka's callbacks.
typedef struct kafka_client {
    rd_kafka_t *handle;
    void *owner;                   // for the caller's own callbacks
    void (*on_error)(void *owner); // optional; called from within a poll
    char *name;
    bool uses_scram;
    pthread_mutex_t lock;
    rd_kafka_resp_err_t cause_code;
    error cause;
} kafka_client;

// Takes `conf`, which may be NULL after kafka_configure has filled `err`. Zero the client first,
// apart from `owner` and `on_error`. It connects in the background. `name` is for the log.
bool kafka_client_open(kafka_client *self, const char *name, rd_kafka_type_t type,
                       rd_kafka_conf_t *conf, error *err);
// Does not leave a group or flush. It can block for as long as a name takes to resolve. The client
// may then be opened again. Closing one that is not open does nothing.
void kafka_client_close(kafka_client *self);

// These three serve the handle's main queue, as rd_kafka_poll does, in order to hear of errors.

// Says why a request failed with `code`: the cause and, where one is known, the remedy. The text
// has no credentials, and stays the same while the cause does, so it suits `set_trouble`.
// Returns false.
bool kafka_client_explain(kafka_client *self, rd_kafka_resp_err_t code, error *err);
// The last failure to connect since `kafka_client_works`, or 0.
rd_kafka_resp_err_t kafka_client_cause(kafka_client *self);
// A request has succeeded, so earlier failures explain nothing any more.
void kafka_client_works(kafka_client *self);

// Whether trying again is useless until somebody changes credentials or rights.
bool kafka_is_refusal(rd_kafka_resp_err_t code);
// Refuses a name that Kafka would. It has the form of a sink's `check_target`.
bool kafka_check_topic(const char *name, size_t length, error *err);
