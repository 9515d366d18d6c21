// Fills batches from the fetcher's queue, in which each partition's records lie in runs.
#include <inttypes.h>
#include <sys/eventfd.h>

#include "base/log.h"
#include "connectors/kafka/source_parts.h"

enum { MAX_BATCH_RECORDS = 4096 };

typedef struct filling {
    kafka_source *source;
    batch *out;
    kafka_partition *partition; // of the last message
    const rd_kafka_topic_t *topic;
    int64_t first; // where that partition stood
} filling;

bool refuse_position(const char *partition, int64_t next, const char *finding, error *err) {
    return error_set(err,
                     "the position %" PRId64
                     " of %s has expired: %s. Reading on would leave a "
                     "gap; to accept that, use `neap reset` with --to earliest",
                     next, partition, finding);
}

static void read_headers(kafka_source *self, const rd_kafka_message_t *message, envelope *facts) {
    rd_kafka_headers_t *headers;
    if (rd_kafka_message_headers(message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
    const char *name;
    const void *value;
    size_t length;
    self->headers.length = 0;
    for (size_t i = 0; !rd_kafka_header_get_all(headers, i, &name, &value, &length); i++) {
        headers_add(&self->headers,
                    &(header_field){name, value, (uint32_t)strlen(name), (uint32_t)length});
    }
    facts->headers = self->headers.data;
    facts->headers_length = (uint32_t)self->headers.length;
}

static void add_record(kafka_source *self, const rd_kafka_message_t *message, int64_t time_ms,
                       batch *out) {
    const char *payload = message->payload;
    size_t length = payload != nullptr ? message->len : 0;
    envelope facts = {.time_ms = time_ms,
                      .has_time = time_ms >= 0,
                      .key = message->key,
                      .key_length = (uint32_t)message->key_len,
                      .is_tombstone = payload == nullptr};
    bool is_line = out->format != FORMAT_BYTES && out->format != FORMAT_LINES;
    if (is_line && length > 0 && payload[length - 1] == '\n') {
        length -= length > 1 && payload[length - 2] == '\r' ? 2 : 1;
    }
    if (out->format == FORMAT_JSONL && length > 0 && memchr(payload, '\n', length) != nullptr) {
        out->format = FORMAT_JSON;
    }
    batch_add(out, out->data.length, length, (uint64_t)message->offset, 0);
    buffer_append(&out->data, payload, length);
    buffer_append_byte(&out->data, '\n');
    read_headers(self, message, &facts);
    error problem;
    if (!key_reader_convert(&self->terms.keys, &facts, &problem))
        batch_reject_last(out, problem.message);
    batch_wrap_last(out, &facts);
}

static void move_to(kafka_partition *one, int64_t offset) {
    if (offset > one->stop) offset = one->stop;
    if (offset > one->next) one->next = offset;
}

static void take_record(filling *self, const rd_kafka_message_t *message) {
    kafka_source *source = self->source;
    kafka_partition *one = self->partition;
    // What was held while its partition's fetching began anew comes twice.
    if (message->offset < one->next) return;
    int64_t time_ms = rd_kafka_message_timestamp(message, nullptr);
    const kafka_place *stop = &source->terms.stop;
    if (stop->kind == PLACE_TIME && time_ms >= stop->value && message->offset < one->stop)
        one->stop = message->offset;
    if (message->offset < one->stop) {
        if (self->out->count == 0) buffer_append_text(&self->out->partition, one->name);
        add_record(source, message, time_ms, self->out);
        source->left--;
    }
    move_to(one, message->offset + 1);
}

// librdkafka tries again after a broker's error, but skips records that it cannot unpack.
static bool take_error(filling *self, const rd_kafka_message_t *message, error *err) {
    rd_kafka_resp_err_t code = message->err;
    const kafka_partition *one = self->partition;
    const char *name = one != nullptr ? one->name : "a partition";
    if (one != nullptr && partition_is_done(one)) return true;
    if (one != nullptr && code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        return refuse_position(name, one->next, "the partition no longer has that offset", err);
    }
    if (code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION || code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
        code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
        return true; // the scout reports it
    }
    if (code < 0 || kafka_is_refusal(code) || code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
        return error_set(err, "cannot read %s: %s", name, rd_kafka_message_errstr(message));
    }
    log_printf(LOG_WARN, "%s: %s: %s", self->source->name, name, rd_kafka_message_errstr(message));
    return true;
}

static void finish_partition(filling *self) {
    const kafka_partition *one = self->partition;
    if (one == nullptr || one->next == self->first) return;
    position_note(&self->out->position,
                  (kafka_position){one->topic, one->number, one->next, one->grown_ms});
    if (partition_is_done(one)) scout_ring(&self->source->scout);
}

static void turn_to(filling *self, const rd_kafka_message_t *message) {
    finish_partition(self);
    self->topic = message->rkt;
    self->partition = message->rkt == nullptr
                          ? nullptr
                          : partition_find(&self->source->partitions,
                                           rd_kafka_topic_name(message->rkt), message->partition);
    self->first = self->partition != nullptr ? self->partition->next : 0;
}

static bool has_room(const filling *self) {
    const batch *out = self->out;
    return self->source->left > 0 && out->count < MAX_BATCH_RECORDS && !batch_has_enough(out) &&
           out->data.length + out->envelopes.length < BATCH_TARGET_BYTES;
}

static bool fill(kafka_source *source, batch *out, error *err) {
    filling self = {source, out};
    bool is_sound = true;
    rd_kafka_message_t *message;
    out->format = source->terms.format;
    while (is_sound && has_room(&self) && (message = fetcher_take(source)) != nullptr) {
        bool is_error = message->err != 0 && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF;
        bool is_other = self.partition == nullptr || message->rkt != self.topic ||
                        message->partition != self.partition->number;
        if (out->count > 0 && (is_other || is_error)) {
            source->fetcher.held = message;
            break;
        }
        if (is_other) turn_to(&self, message);
        if (is_error || self.partition == nullptr) {
            is_sound = take_error(&self, message, err);
        } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
            move_to(self.partition, message->offset);
        } else {
            take_record(&self, message);
        }
        rd_kafka_message_destroy(message);
    }
    finish_partition(&self);
    return is_sound;
}

// With nothing in the queue.
static read_result judge_silence(kafka_source *self) {
    bool is_done = self->has_fixed_ends;
    bool is_behind = false;
    for (size_t i = 0; i < self->partitions.count; i++) {
        const kafka_partition *one = self->partitions.items[i];
        if (partition_is_done(one)) continue;
        is_done = false;
        is_behind |= one->next < one->end;
    }
    if (is_done) return READ_END;
    self->has_caught_up |= self->is_surveyed && !is_behind;
    return !self->has_caught_up || (is_behind && self->is_surveyed) ? READ_BEHIND : READ_WAIT;
}

static read_result read_locked(kafka_source *self, batch *out, error *err) {
    if (self->left == 0) return READ_END;
    if (self->has_failed) *err = self->failure;
    if (self->has_failed || !fill(self, out, err)) return READ_FAILED;
    return out->position.packed.length > 0 ? READ_BATCH : judge_silence(self);
}

read_result source_read(void *source, batch *out, error *err) {
    kafka_source *self = source;
    eventfd_read(self->fetcher.bell, &(eventfd_t){});
    pthread_mutex_lock(&self->lock);
    read_result result = read_locked(self, out, err);
    pthread_mutex_unlock(&self->lock);
    if (result == READ_BATCH && format_has_columns(out->format)) {
        cells_copy(&out->columns, &self->terms.columns);
        out->delimiter = self->terms.delimiter;
    }
    bool waits = result == READ_WAIT || result == READ_BEHIND;
    if (waits && !waker_on_input(self->alarm, self->fetcher.bell, err)) result = READ_FAILED;
    if (result == READ_FAILED) error_wrap(err, "%s", self->name);
    return result;
}
