// What the files of the source share. Two librdkafka clients serve it. The fetcher only fetches,
// into one bounded queue that workers read. The asker has its own connections, so that no question
// waits behind a fetch; the scout's thread uses it to find partitions and to look after the group.
#pragma once

#include "connectors/kafka/source_group.h"
#include "connectors/kafka/source_partitions.h"
#include "connectors/waker.h"

typedef struct kafka_fetcher {
    kafka_client client;
    rd_kafka_queue_t *queue;
    int bell;                 // rings when the queue is no longer empty
    rd_kafka_message_t *held; // taken from the queue, for the next batch
    size_t room_bytes;        // the queue's limits
    size_t room_records;
    size_t taken_bytes; // since librdkafka was last told of room
    size_t taken_records;
} kafka_fetcher;

typedef enum survey_result {
    SURVEY_DONE,
    SURVEY_HAS_GAP,    // a named topic is missing; the others are read
    SURVEY_UNANSWERED, // the scout's inquiry has the code
    SURVEY_OUTSEATED,  // the group has another member
    SURVEY_FAILED,     // for good
} survey_result;

// By its own thread alone, apart from `thread` and `bell`.
typedef struct kafka_scout {
    pthread_t thread;
    int bell;
    kafka_client asker;
    inquiry ask;
    kafka_group group;
    char *cluster_id; // NULL until there are positions
    bool has_placed;  // in this run
    bool has_claimed; // the group, as its only user
    bool has_contact; // a broker has answered in this run
    bool has_stopped; // the ends are fixed, and no partition is added
    error stranger;   // from the last roll call
    survey_result last_result;
    int64_t troubled_since_ms; // when surveys began to have that result
    int64_t survey_interval_ms;
    int64_t believes_fence_until_ms;
} kafka_scout;

typedef struct kafka_source {
    source_terms terms;
    char *name;
    bool follows;
    bool is_durable;
    bool heeds_group; // the group's positions come before `start`
    kafka_fetcher fetcher;
    kafka_scout scout;

    // By the turn to read.
    waker *alarm;
    uint64_t left;
    buffer headers;
    bool has_caught_up;

    // Held for calls to the host from the scout's thread, and never with `lock`.
    pthread_mutex_t host_lock;
    connector_host *host; // NULL once it is closing

    pthread_mutex_t lock;       // for all that follows, and for the partitions' offsets and flags
    partition_table partitions; // only the scout adds to it
    bool is_surveyed;           // the last survey has found all that there is to read
    bool has_fixed_ends;
    bool has_news_for_group;
    bool is_closing;
    bool has_failed;
    error failure;
} kafka_source;

// source_fetch.c
bool fetcher_open(kafka_source *self, error *err);
// On the scout's thread, without the lock. They start or stop what the partitions' state calls for.
void fetcher_update(kafka_source *self);
void fetcher_close(kafka_source *self);
// By the turn to read. NULL if none has arrived.
rd_kafka_message_t *fetcher_take(kafka_source *self);
// With the lock. The offsets that wait to be read, as far as anyone has heard.
int64_t fetcher_lag(const kafka_source *self, const kafka_partition *one);

// source_read.c
read_result source_read(void *source, batch *out, error *err);
// Says that a position is outside its partition. Returns false.
bool refuse_position(const char *partition, int64_t next, const char *finding, error *err);

// source_survey.c. Finds the partitions and their ends, and gives a position to each new one.
survey_result survey(kafka_source *self, error *err);

// source_reset.c
bool source_reset(connector_host *host, int64_t to_ms, notes *out, error *err);

// source_scout.c
bool scout_open(kafka_source *self, error *err);
void *scout_main(void *source);
// Any thread. Has the scout look at what has changed.
void scout_ring(kafka_scout *self);
bool scout_is_closing(kafka_source *self);
// Serves the clients until the bell rings, or for that long. False once the source is closing.
bool scout_rest(kafka_source *self, int64_t wait_ms);
