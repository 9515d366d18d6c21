// What the files of the source share. A fetcher thread makes batches, and `read` hands them over.
#pragma once

#include <pthread.h>

#include "connectors/connector.h"
#include "connectors/redis/source_stream.h"

enum { READY_BATCHES = 8 };

// It points into the options.
typedef struct source_terms {
    stream_id start;     // without a stored position, reading begins after it
    stream_id stop;      // the last that may be read
    bool stops_at_end;   // as the stream has it when the run begins
    uint64_t limit;      // on the events of a run
    const option *field; // NULL if there is only one, or if the fields are the event
    format format;       // FORMAT_AUTO if they are
    cells columns;
    char delimiter;
} source_terms;

typedef struct redis_source {
    connector_host *host;
    source_terms terms;
    pthread_t fetcher;

    // The fetcher's.
    redis_stream stream;
    stream_position position;
    bool has_position;
    bool has_noted_position;
    batch filling;
    buffer headers;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    // By the lock.
    batch ready[READY_BATCHES]; // a ring
    size_t first_ready;
    size_t ready_count;
    uint64_t ready_events;
    uint64_t unfetched;
    read_result silence; // what `read` says when nothing is ready
    error failure;
    bool is_closing;
} redis_source;

// source_terms.c. Whatever the result, free `columns`.
bool redis_read_terms(source_terms *self, const options *given, format kind, error *err);

// source_entries.c. Adds an entry to `filling`, unless it belongs in a new batch.
bool redis_add_entry(redis_source *self, const redisReply *entry);

// source_fetch.c
void *redis_fetcher_main(void *source);
