// What a source's options ask for.
#pragma once

#include "codec/line_pattern.h"
#include "connectors/connector.h"
#include "connectors/kafka/source_keys.h"

typedef enum place_kind {
    PLACE_NONE,
    PLACE_EARLIEST,
    PLACE_LATEST,
    PLACE_TIME,
    PLACE_OFFSET,
} place_kind;

// Where to start or to stop, in each partition.
typedef struct kafka_place {
    place_kind kind;
    int64_t value;
} kafka_place;

typedef struct topic_choice {
    const char *text;
    line_pattern *pattern; // NULL if the text is a name
} topic_choice;

typedef struct source_terms {
    options given; // a copy, since a thread that hangs may outlive the host
    topic_choice *topics;
    size_t topic_count;
    bool has_patterns;
    kafka_place start;
    kafka_place stop;
    key_reader keys;
    format format; // never FORMAT_AUTO or FORMAT_JSON
    cells columns;
    char delimiter;
} source_terms;

// Free it even after a failure.
bool source_terms_read(source_terms *self, const options *given, format kind, error *err);
void source_terms_free(source_terms *self);
bool source_terms_name(const source_terms *self, const char *topic);
// By name or by pattern. One thread at a time.
bool source_terms_want(const source_terms *self, const char *topic);
