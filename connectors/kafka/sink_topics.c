// The topics that a sink writes. Each is asked about before its first record, since librdkafka
// would wait a second for one that exists, and half a minute for one that does not.
#include <search.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "connectors/kafka/sink_parts.h"

// A broker that creates topics on demand first says that there is none.
enum { CREATION_GRACE_MS = 3000, RECHECK_MS = 100, MOST_MISSING_TOPICS = 10000 };

static int compare_topics(const void *left, const void *right) {
    return strcmp(((const sink_topic *)left)->name, ((const sink_topic *)right)->name);
}

static void free_topic(void *item) {
    sink_topic *self = item;
    if (self->handle != nullptr) rd_kafka_topic_destroy(self->handle);
    free(self->name);
    free(self);
}

void kafka_forget_topics(kafka_sink *self) {
    tdestroy(self->topics, free_topic);
    self->topics = nullptr;
    self->fixed = nullptr;
    self->missing_topic_count = 0;
}

static sink_topic *find_topic(kafka_sink *self, const char *name) {
    sink_topic **known = tfind(&(sink_topic){(char *)name}, &self->topics, compare_topics);
    if (known != nullptr) return *known;
    sink_topic *added = memory_zeroed(1, sizeof *added);
    *added = (sink_topic){text_copy(name), .first_asked_ms = clock_steady_ms()};
    tsearch(added, &self->topics, compare_topics);
    self->missing_topic_count++;
    return added;
}

const sink_topic *kafka_topic_of(kafka_sink *self, const outgoing *event) {
    return event->target != nullptr ? find_topic(self, event->target) : self->fixed;
}

// Waits for an answer, which is then in `refusal`.
static bool ask_about(kafka_sink *self, sink_topic *topic, error *err) {
    rd_kafka_topic_t *handle = rd_kafka_topic_new(self->client.handle, topic->name, nullptr);
    if (handle == nullptr) return error_set(err, "%s", rd_kafka_err2str(rd_kafka_last_error()));
    const rd_kafka_metadata_t *answer = nullptr;
    patience waiting = {};
    rd_kafka_resp_err_t code;
    while ((code = rd_kafka_metadata(self->client.handle, false, handle, &answer,
                                     patience_slice(&waiting))) != 0 &&
           kafka_keep_waiting(self, code, err)) {
        rd_kafka_poll(self->client.handle, RECHECK_MS);
    }
    if (code == 0) {
        topic->refusal =
            answer->topic_cnt > 0 ? answer->topics[0].err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
        rd_kafka_metadata_destroy(answer);
    }
    if (code == 0 && topic->refusal == 0) {
        topic->handle = handle;
        self->missing_topic_count--;
    } else {
        rd_kafka_topic_destroy(handle);
    }
    return code == 0;
}

static void explain_refusal(const sink_topic *topic, error *out) {
    if (topic->refusal == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
        error_set(out, "the topic \"%s\" does not exist; create it, or correct its name",
                  topic->name);
    } else {
        error_set(out, "cannot write the topic \"%s\": %s", topic->name,
                  rd_kafka_err2str(topic->refusal));
    }
}

static bool is_in_grace(const sink_topic *topic) {
    return clock_steady_ms() < topic->first_asked_ms + CREATION_GRACE_MS;
}

static bool is_refused_for_good(const sink_topic *topic) {
    return topic->refusal == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           topic->refusal == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION ||
           (topic->refusal == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !is_in_grace(topic));
}

static bool settle(kafka_sink *self, sink_topic *topic, bool may_refuse, error *err) {
    while (ask_about(self, topic, err)) {
        if (topic->handle != nullptr || (may_refuse && is_refused_for_good(topic))) return true;
        explain_refusal(topic, err);
        if (self->host->is_stopping) return false;
        if (!is_in_grace(topic)) self->host->report_trouble(self->host, err->message);
        uv_sleep(is_in_grace(topic) ? RECHECK_MS : 5 * RECHECK_MS);
    }
    return false;
}

bool kafka_await_fixed_topic(kafka_sink *self, error *err) {
    if (self->fixed_topic == nullptr) return true;
    self->fixed = find_topic(self, self->fixed_topic);
    return settle(self, self->fixed, false, err);
}

// All new topics are asked about first, so that their graces pass side by side.
static bool ask_about_new(kafka_sink *self, const shipment *load, error *err) {
    for (const outgoing *event = load->events; event < load->events + load->count; event++) {
        sink_topic *topic = event->target != nullptr ? find_topic(self, event->target) : nullptr;
        if (topic != nullptr && topic->handle == nullptr && topic->refusal == 0 &&
            !ask_about(self, topic, err)) {
            return false;
        }
    }
    return true;
}

bool kafka_check_topics(kafka_sink *self, const shipment *load, error *err) {
    if (self->missing_topic_count > MOST_MISSING_TOPICS) {
        kafka_forget_topics(self);
        if (!kafka_await_fixed_topic(self, err)) return false;
    }
    if (!ask_about_new(self, load, err)) return false;
    if (self->missing_topic_count == 0 && self->fixed != nullptr) return true;
    self->shipment_count++;
    for (outgoing *event = load->events; event < load->events + load->count; event++) {
        sink_topic *topic = (sink_topic *)kafka_topic_of(self, event);
        if (topic == nullptr) {
            outgoing_refuse(event, "it has no topic, since the sink had a fixed one at the time");
            continue;
        }
        if (topic->handle == nullptr && topic->checked_for != self->shipment_count) {
            if (!settle(self, topic, true, err)) return false;
            topic->checked_for = self->shipment_count;
        }
        if (topic->handle != nullptr) continue;
        explain_refusal(topic, err);
        outgoing_refuse(event, "%s", err->message);
    }
    return true;
}
