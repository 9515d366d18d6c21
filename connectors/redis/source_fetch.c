// The thread that reads the stream, a few batches ahead of the workers.
#include "base/clock.h"
#include "base/log.h"
#include "connectors/redis/source_parts.h"

enum { LEAST_BACKOFF_MS = 50, MOST_BACKOFF_MS = 5000, LAG_INTERVAL_MS = 1000 };
enum {
    FIRST_FETCH_ENTRIES = 256,
    MOST_FETCH_ENTRIES = 4096,
    FETCH_BYTES = 2 * BATCH_TARGET_BYTES,
    // After a larger reply, entries are asked for one by one.
    MOST_FETCH_BYTES = 64 * 1024 * 1024,
};
// One entry comes three times, if it is also the stream's first and last.
static const size_t MOST_ENTRY_REPLY_BYTES = (size_t)2 << 30;

typedef struct fetcher {
    redis_source *source;
    size_t most_entries;
    size_t fetched_bytes;
    int64_t backoff_ms;
    bool has_met_stream;
    bool is_done;
} fetcher;

// With the lock. Returns whether the time is up.
static bool wait_until(redis_source *self, int64_t due_ms) {
    struct timespec due = {due_ms / 1000, due_ms % 1000 * 1000000};
    return pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &due) != 0;
}

// With the lock.
static void note_lag(redis_source *self) {
    uint64_t added = self->stream.added;
    self->unfetched = added > self->position.passed ? added - self->position.passed : 0;
}

static void set_silence(redis_source *self, read_result meaning) {
    pthread_mutex_lock(&self->lock);
    bool has_changed = self->silence != meaning;
    self->silence = meaning;
    pthread_mutex_unlock(&self->lock);
    if (has_changed) self->host->wake(self->host);
}

// Waits for room in the ring. Returns false if the time is up, or the source is closing.
static bool offer(redis_source *self, int64_t due_ms) {
    pthread_mutex_lock(&self->lock);
    while (self->ready_count == READY_BATCHES && !self->is_closing && !wait_until(self, due_ms)) {
    }
    bool has_room = self->ready_count < READY_BATCHES && !self->is_closing;
    if (has_room) {
        batch *slot = &self->ready[(self->first_ready + self->ready_count++) % READY_BATCHES];
        batch emptied = *slot;
        *slot = self->filling;
        self->filling = emptied;
        self->ready_events += slot->count;
    }
    note_lag(self);
    self->unfetched += self->filling.count;
    pthread_mutex_unlock(&self->lock);
    return has_room;
}

// While the workers take nothing, it keeps the lag up to date; the next fetch meets any failure.
static bool hand_over(fetcher *self) {
    redis_source *source = self->source;
    redis_session *session = &source->stream.session;
    stream_position_note(source->position, &source->filling.position);
    self->fetched_bytes += source->filling.data.length + source->filling.envelopes.length +
                           source->filling.count * source->filling.columns.text.length;
    while (!offer(source, clock_steady_ms() + LAG_INTERVAL_MS)) {
        error ignored;
        if (session->is_interrupted) return false;
        if (session->link.is_ready && !redis_stream_describe(&source->stream, &ignored))
            redis_link_close(&session->link);
    }
    source->has_noted_position = true;
    source->host->wake(source->host);
    return true;
}

// A `start` that lies ahead of the stream is not a position in it yet.
static bool is_before_start(const redis_source *self, const redisReply *entry) {
    return !stream_id_precedes(self->terms.start, stream_entry_id(entry));
}

static bool meet_stream(fetcher *self, error *err) {
    redis_source *source = self->source;
    source_terms *terms = &source->terms;
    redis_stream *stream = &source->stream;
    if (source->has_position ? !redis_stream_describe(stream, err)
                             : !redis_stream_locate(stream, terms->start, &source->position, err)) {
        return false;
    }
    if (source->has_position || !stream_id_precedes(terms->start, LAST_STREAM_ID))
        terms->start = (stream_id){};
    if ((terms->stops_at_end || !source->host->follow) &&
        stream_id_precedes(stream->last, terms->stop)) {
        terms->stop = stream->last;
    }
    if (!stream->exists) {
        log_printf(LOG_WARN, "%s: there is no such stream%s", source->host->name,
                   source->host->follow ? " yet" : "");
    }
    self->has_met_stream = source->has_position = true;
    return true;
}

static bool take_entries(fetcher *self, const redisReply *entries) {
    redis_source *source = self->source;
    for (size_t i = 0; i < entries->elements; i++) {
        const redisReply *entry = entries->element[i];
        if (is_before_start(source, entry)) {
            source->position =
                (stream_position){stream_entry_id(entry), source->position.passed + 1};
            continue;
        }
        while (!redis_add_entry(source, entry)) {
            if (!hand_over(self)) return false;
        }
        source->terms.limit--;
    }
    return true;
}

static void choose_fetch_size(fetcher *self, size_t count) {
    if (count == 0) return;
    size_t fitting = FETCH_BYTES / (self->fetched_bytes / count + 1) + 1;
    size_t most = 2 * count > self->most_entries ? 2 * count : self->most_entries;
    if (most > MOST_FETCH_ENTRIES) most = MOST_FETCH_ENTRIES;
    self->most_entries = fitting < most ? fitting : most;
}

static bool fetch(fetcher *self, error *err) {
    redis_source *source = self->source;
    redis_stream *stream = &source->stream;
    const source_terms *terms = &source->terms;
    size_t most = terms->limit < self->most_entries ? terms->limit : self->most_entries;
    stream->session.link.max_reply_bytes = most > 1 ? MOST_FETCH_BYTES : MOST_ENTRY_REPLY_BYTES;
    redisReply *entries = redis_stream_fetch(stream, &source->position, terms->stop, most, err);
    stream->session.link.max_reply_bytes = MOST_ENTRY_REPLY_BYTES;
    if (entries == nullptr) return false;
    if (self->backoff_ms > 0 || stream->session.was_silent)
        source->host->set_trouble(source->host, nullptr);
    stream->session.was_silent = false;
    self->backoff_ms = 0;
    self->fetched_bytes = 0;
    size_t count = entries->elements;
    stream_position end = {stream->last, stream->added};
    bool is_drained = count < most;
    if (!is_drained) set_silence(source, READ_BEHIND);
    bool is_taken = take_entries(self, entries);
    freeReplyObject(entries);
    // This also steps over entries that were deleted from the middle.
    if (is_drained && !stream_id_precedes(terms->stop, end.id)) source->position = end;
    bool has_begun = !stream_id_precedes(source->position.id, terms->start);
    bool has_news = source->filling.count > 0 || (has_begun && !source->has_noted_position);
    self->is_done = !is_taken || (has_news && !hand_over(self)) || terms->limit == 0 ||
                    (is_drained && !stream_id_precedes(end.id, terms->stop));
    choose_fetch_size(self, count);
    if (self->is_done || !is_drained || !stream->session.link.is_ready) return true;
    set_silence(source, READ_WAIT);
    return redis_stream_await(stream, source->position.id, err);
}

static void back_off(fetcher *self, const error *cause) {
    redis_source *source = self->source;
    redis_link_close(&source->stream.session.link);
    if (source->stream.session.link.is_flooded && self->most_entries > 1) {
        self->most_entries = 1;
        return;
    }
    // One lost connection is no trouble, if the next can be made.
    if (self->backoff_ms > 0) {
        source->host->set_trouble(source->host, cause->message);
        set_silence(source, READ_BEHIND);
    }
    self->backoff_ms = self->backoff_ms == 0 ? LEAST_BACKOFF_MS : 2 * self->backoff_ms;
    if (self->backoff_ms > MOST_BACKOFF_MS) self->backoff_ms = MOST_BACKOFF_MS;
    int64_t due_ms = clock_steady_ms() + self->backoff_ms;
    pthread_mutex_lock(&source->lock);
    while (!source->is_closing && !wait_until(source, due_ms)) {
    }
    pthread_mutex_unlock(&source->lock);
}

void *redis_fetcher_main(void *source) {
    fetcher self = {source, FIRST_FETCH_ENTRIES};
    redis_stream *stream = &self.source->stream;
    redis_session *session = &stream->session;
    while (!self.is_done && !session->is_interrupted) {
        error err;
        stream->is_fatal = false;
        if ((session->link.is_ready || redis_session_connect(session, &err)) &&
            (self.has_met_stream || meet_stream(&self, &err)) && fetch(&self, &err)) {
            continue;
        }
        if (stream->is_fatal || session->link.is_refused) {
            self.source->failure = err;
            set_silence(source, READ_FAILED);
            return nullptr;
        }
        if (!session->is_interrupted) back_off(&self, &err);
    }
    set_silence(source, READ_END);
    return nullptr;
}
