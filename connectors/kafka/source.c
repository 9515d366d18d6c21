// The source's life, and what the engine asks of it beside records.
#include "connectors/kafka/source.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "connectors/kafka/source_parts.h"

// librdkafka can hang in closing, and so can a name's look-up.
enum { CLOSE_SECONDS = 8 };

static void source_free(kafka_source *self) {
    if (self->fetcher.bell >= 0) close(self->fetcher.bell);
    if (self->scout.bell >= 0) close(self->scout.bell);
    group_free(&self->scout.group);
    partition_table_free(&self->partitions);
    source_terms_free(&self->terms);
    buffer_free(&self->headers);
    pthread_mutex_destroy(&self->lock);
    pthread_mutex_destroy(&self->host_lock);
    free(self->scout.cluster_id);
    free(self->name);
    free(self);
}

static void recall_positions(kafka_source *self, const notes *saved) {
    char topic[PARTITION_NAME_BYTES];
    kafka_position position;
    note one;
    for (size_t cursor = 0; notes_next(saved, &cursor, &one);) {
        if (strcmp(one.key, CLUSTER_NOTE) == 0) self->scout.cluster_id = text_copy(one.value);
        if (position_read(&one, topic, &position) && source_terms_want(&self->terms, topic))
            partition_add(&self->partitions, position);
    }
}

static bool start(kafka_source *self, connector_host *host, error *err) {
    if (!source_terms_read(&self->terms, host->options, host->format, err)) return false;
    recall_positions(self, &host->saved);
    if (!fetcher_open(self, err) || !scout_open(self, err) ||
        (self->alarm = waker_new(host, err)) == nullptr) {
        return false;
    }
    errno = pthread_create(&self->scout.thread, nullptr, scout_main, self);
    return errno == 0 || error_system(err, "cannot start a thread");
}

static void *source_open(connector_host *host, error *err) {
    kafka_source *self = memory_zeroed(1, sizeof *self);
    bool names_group = option_next(host->options, "group", nullptr) != nullptr;
    *self = (kafka_source){
        .name = text_copy(host->name),
        .follows = host->follow,
        .is_durable = host->durable,
        // A table that began at the group's position would lack the rows before it.
        .heeds_group = (host->durable || names_group) && !host->feeds_table,
        .left = (uint64_t)option_number(host->options, "limit", 0x1p62),
        .fetcher.bell = -1,
        .scout.bell = -1,
        .host_lock = PTHREAD_MUTEX_INITIALIZER,
        .host = host,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    group_init(&self->scout.group, host);
    if (start(self, host, err)) return self;
    waker_close(self->alarm);
    fetcher_close(self);
    kafka_client_close(&self->scout.asker);
    source_free(self);
    return nullptr;
}

static void source_close(void *source) {
    kafka_source *self = source;
    waker_close(self->alarm);
    pthread_mutex_lock(&self->host_lock);
    self->host = nullptr;
    pthread_mutex_unlock(&self->host_lock);
    pthread_mutex_lock(&self->lock);
    self->is_closing = true;
    pthread_mutex_unlock(&self->lock);
    scout_ring(&self->scout);
    struct timespec due;
    clock_gettime(CLOCK_REALTIME, &due);
    due.tv_sec += CLOSE_SECONDS;
    if (pthread_timedjoin_np(self->scout.thread, nullptr, &due) == 0) {
        source_free(self);
        return;
    }
    // The thread keeps the source's memory.
    log_printf(LOG_WARN, "%s: gave up waiting for its connections to close", self->name);
    pthread_detach(self->scout.thread);
}

// While the cluster is out of sight, any partition may have records, and holds event time back.
static void list_partitions(void *source, partition_visitor *visit, void *context) {
    kafka_source *self = source;
    pthread_mutex_lock(&self->lock);
    if (!self->is_surveyed) visit(context, &(partition_facts){"", true});
    for (size_t i = 0; i < self->partitions.count; i++) {
        const kafka_partition *one = self->partitions.items[i];
        if (one->is_missing) continue;
        bool has_unread = !self->is_surveyed || fetcher_lag(self, one) > 0;
        visit(context, &(partition_facts){one->name, has_unread, one->grown_ms});
    }
    pthread_mutex_unlock(&self->lock);
}

static uint64_t source_lag(void *source) {
    kafka_source *self = source;
    uint64_t lag = 0;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->partitions.count; i++) {
        lag += (uint64_t)fetcher_lag(self, self->partitions.items[i]);
    }
    pthread_mutex_unlock(&self->lock);
    return lag;
}

static void source_stored(void *source, const notes *positions) {
    kafka_source *self = source;
    char topic[PARTITION_NAME_BYTES];
    kafka_position position;
    note one;
    pthread_mutex_lock(&self->lock);
    for (size_t cursor = 0; notes_next(positions, &cursor, &one);) {
        if (position_read(&one, topic, &position))
            partition_find(&self->partitions, topic, position.number)->stored = position.next;
    }
    if (!self->has_news_for_group) scout_ring(&self->scout);
    self->has_news_for_group = true;
    pthread_mutex_unlock(&self->lock);
}

const source_class KAFKA_SOURCE = {
    .open = source_open,
    .read = source_read,
    .list_partitions = list_partitions,
    .lag = source_lag,
    .stored = source_stored,
    .close = source_close,
    .reset = source_reset,
    .resets_to_time = true,
    .lag_unit = "events",
    .has_envelopes = true,
    .has_times = true,
};
