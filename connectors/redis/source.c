// The source's life, and its side towards the engine.
#include "connectors/redis/source.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "connectors/redis/source_parts.h"

static void report_silence(void *host, const char *text) {
    ((connector_host *)host)->set_trouble(host, text);
}

static void source_free(redis_source *self) {
    for (size_t i = 0; i < READY_BATCHES; i++) batch_free(&self->ready[i]);
    batch_free(&self->filling);
    buffer_free(&self->headers);
    cells_free(&self->terms.columns);
    redis_stream_free(&self->stream);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static void *source_open(connector_host *host, error *err) {
    redis_source *self = memory_zeroed(1, sizeof *self);
    *self = (redis_source){
        .host = host,
        .stream.session = {.report_silence = report_silence, .owner = host},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .silence = READ_BEHIND,
    };
    self->has_position = stream_position_recall(&host->saved, &self->position);
    self->has_noted_position = self->has_position && !self->position.is_floating;
    if (redis_stream_init(&self->stream, host->options, err) &&
        redis_read_terms(&self->terms, host->options, host->format, err)) {
        errno = pthread_create(&self->fetcher, nullptr, redis_fetcher_main, self);
        if (errno == 0) return self;
        error_system(err, "cannot start a thread");
    }
    source_free(self);
    return nullptr;
}

static read_result source_read(void *source, batch *out, error *err) {
    redis_source *self = source;
    pthread_mutex_lock(&self->lock);
    read_result result = self->ready_count > 0 ? READ_BATCH : self->silence;
    if (result == READ_BATCH) {
        batch empty = *out;
        *out = self->ready[self->first_ready];
        self->ready[self->first_ready] = empty;
        self->first_ready = (self->first_ready + 1) % READY_BATCHES;
        self->ready_count--;
        self->ready_events -= out->count;
        pthread_cond_signal(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    if (result == READ_FAILED) error_set(err, "%s: %s", self->host->name, self->failure.message);
    return result;
}

// While the stream is out of sight it may have entries, and holds event time back.
static void list_partitions(void *source, partition_visitor *visit, void *context) {
    redis_source *self = source;
    pthread_mutex_lock(&self->lock);
    bool has_unread = self->ready_count > 0 || self->silence == READ_BEHIND;
    pthread_mutex_unlock(&self->lock);
    visit(context, &(partition_facts){"", has_unread});
}

static uint64_t source_lag(void *source) {
    redis_source *self = source;
    pthread_mutex_lock(&self->lock);
    uint64_t lag = self->ready_events + self->unfetched;
    pthread_mutex_unlock(&self->lock);
    return lag;
}

static void source_close(void *source) {
    redis_source *self = source;
    redis_session_interrupt(&self->stream.session);
    pthread_mutex_lock(&self->lock);
    self->is_closing = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->fetcher, nullptr);
    source_free(self);
}

static bool source_reset(connector_host *host, int64_t to_ms, notes *out, error *err) {
    redis_stream stream = {};
    stream_position found;
    stream_id after = to_ms == RESET_LATEST ? LAST_STREAM_ID : stream_id_before(to_ms);
    bool is_found = redis_stream_init(&stream, host->options, err) &&
                    redis_session_connect(&stream.session, err) &&
                    redis_stream_locate(&stream, after, &found, err);
    if (is_found) stream_position_note(found, out);
    redis_stream_free(&stream);
    return is_found;
}

const source_class REDIS_SOURCE = {
    .open = source_open,
    .read = source_read,
    .list_partitions = list_partitions,
    .lag = source_lag,
    .close = source_close,
    .reset = source_reset,
    .resets_to_time = true,
    .lag_unit = "events",
    .has_envelopes = true,
    .has_times = true,
};
