// Turns the options `brokers` and `config` into librdkafka's settings.
#pragma once

#include <librdkafka/rdkafka.h>

#include "connectors/connector.h"

// A list of them ends with a zeroed one.
typedef struct kafka_setting {
    const char *name;
    const char *value;
} kafka_setting;

// At load. Refuses what librdkafka would, and whatever neap's guarantees do not let a script set.
// From here on, the credentials among them are hidden in every message.
bool kafka_check_settings(const options *given, error *err);

// Each of these overrides the one before: neap's common settings, `defaults`, the script's,
// `fixed`. Either list may be NULL. The caller passes the result to kafka_client_open.
rd_kafka_conf_t *kafka_configure(const options *given, const kafka_setting *defaults,
                                 const kafka_setting *fixed, error *err);

// What the script's `config` has under this name, or `fallback`.
const char *kafka_given_setting(const options *given, const char *name, const char *fallback);
