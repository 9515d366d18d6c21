// The partitions that a source knows of, and how far each has been read.
#pragma once

#include <librdkafka/rdkafka.h>

#include "base/notes.h"

enum { NO_OFFSET = -1, PARTITION_NAME_BYTES = 272 };

typedef struct kafka_partition {
    char *name; // "TOPIC/NUMBER", as batches and notes have it
    char *topic;
    int32_t number;
    rd_kafka_topic_t *handle; // the fetcher's, once fetching has begun
    int64_t next;             // all before it has been read
    int64_t stored;           // and all before this has been committed
    int64_t mirrored;         // what the group has been told, or NO_OFFSET
    int64_t end;              // its last stable offset when last asked, or NO_OFFSET until then
    int64_t stop;             // this run reads nothing from here on
    int64_t grown_ms;         // when it was first seen, or last seen to have grown
    bool is_fetching;
    bool is_missing; // the cluster no longer lists it
} kafka_partition;

// Partitions are only added, and never move. A zeroed table is empty and ready.
typedef struct partition_table {
    kafka_partition **items;
    size_t count;
    size_t capacity;
    void *by_name; // a search tree
} partition_table;

void partition_table_free(partition_table *self);
kafka_partition *partition_find(const partition_table *self, const char *topic, int32_t number);

// What is stored of a partition.
typedef struct kafka_position {
    const char *topic;
    int32_t number;
    int64_t next;
    int64_t grown_ms;
} kafka_position;

kafka_partition *partition_add(partition_table *self, kafka_position start);
// For a partition that is seen for the first time.
kafka_position position_of_entry(const rd_kafka_topic_partition_t *entry);
void position_note(notes *out, kafka_position position);
// False if the note is not a position. `out` points into `topic`.
bool position_read(const note *one, char topic[static PARTITION_NAME_BYTES], kafka_position *out);

static inline bool partition_is_done(const kafka_partition *self) {
    return self->is_missing || self->next >= self->stop;
}
