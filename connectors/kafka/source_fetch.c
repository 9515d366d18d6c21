// The fetcher. It uses librdkafka's simple consumer, which needs no group and never rebalances.
#include <stdlib.h>
#include <sys/eventfd.h>

#include "connectors/kafka/source_parts.h"

// librdkafka is told of room each time this part of its queue has been read.
enum { ROOM_PARTS = 4 };

// The queue is topped up whenever it is below its limits, so it holds them and one more fetch.
static const kafka_setting DEFAULTS[] = {
    {"queued.max.messages.kbytes", "1024"},
    {"queued.min.messages", "5000"},
    {"fetch.max.bytes", "1048576"},
    {"fetch.error.backoff.ms", "100"},
    {"check.crcs", "true"},
#if RD_KAFKA_VERSION >= 0x020200ff
    {"fetch.queue.backoff.ms", "5"},
#endif
};

static const kafka_setting FIXED[] = {
    {"enable.partition.eof", "true"}, // transaction markers move the position, but never arrive
    {"auto.offset.reset", "error"},
    {"message.max.bytes", "262144"}, // it limits no record here, but no fetch may be smaller
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"auto.commit.enable", "false"},
    {},
};

static size_t size_setting(const kafka_fetcher *self, const char *name) {
    char value[24] = "";
    rd_kafka_conf_get(rd_kafka_conf(self->client.handle), name, value, &(size_t){sizeof value});
    return strtoull(value, nullptr, 10);
}

bool fetcher_open(kafka_source *self, error *err) {
    static const uint64_t RING = 1;
    kafka_fetcher *fetcher = &self->fetcher;
    // A partition's end shows only when a fetch comes back empty, which takes this long.
    kafka_setting defaults[sizeof DEFAULTS / sizeof *DEFAULTS + 2] = {
        {"fetch.wait.max.ms", self->follows ? "250" : "10"}};
    memcpy(defaults + 1, DEFAULTS, sizeof DEFAULTS);
    fetcher->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fetcher->bell < 0) return error_system(err, "cannot wait for input");
    if (!kafka_client_open(&fetcher->client, self->name, RD_KAFKA_CONSUMER,
                           kafka_configure(&self->terms.given, defaults, FIXED, err), err)) {
        return false;
    }
    fetcher->queue = rd_kafka_queue_new(fetcher->client.handle);
    rd_kafka_queue_io_event_enable(fetcher->queue, fetcher->bell, &RING, sizeof RING);
    fetcher->room_bytes = size_setting(fetcher, "queued.max.messages.kbytes") * 1024;
    fetcher->room_records = size_setting(fetcher, "queued.min.messages");
    return true;
}

static void set_fetching(kafka_fetcher *self, kafka_partition *one, bool is_wanted, int64_t next) {
    if (is_wanted == one->is_fetching) return;
    if (one->handle == nullptr)
        one->handle = rd_kafka_topic_new(self->client.handle, one->topic, nullptr);
    if (is_wanted) {
        rd_kafka_consume_start_queue(one->handle, one->number, next, self->queue);
    } else {
        rd_kafka_consume_stop(one->handle, one->number);
    }
    one->is_fetching = is_wanted;
}

void fetcher_update(kafka_source *self) {
    for (size_t i = 0; i < self->partitions.count; i++) {
        kafka_partition *one = self->partitions.items[i];
        pthread_mutex_lock(&self->lock);
        bool is_wanted = one->end != NO_OFFSET && !partition_is_done(one);
        int64_t next = one->next;
        pthread_mutex_unlock(&self->lock);
        set_fetching(&self->fetcher, one, is_wanted, next);
    }
}

void fetcher_close(kafka_source *self) {
    kafka_fetcher *fetcher = &self->fetcher;
    if (fetcher->held != nullptr) rd_kafka_message_destroy(fetcher->held);
    for (size_t i = 0; i < self->partitions.count; i++) {
        kafka_partition *one = self->partitions.items[i];
        set_fetching(fetcher, one, false, 0);
        if (one->handle != nullptr) rd_kafka_topic_destroy(one->handle);
    }
    if (fetcher->queue != nullptr) rd_kafka_queue_destroy(fetcher->queue);
    kafka_client_close(&fetcher->client);
}

// Once its queue is full, librdkafka before 2.2 sleeps for a second, however soon there is room.
// Setting the credentials anew is the one call that wakes its threads and changes nothing.
static void tell_of_room(kafka_source *self) {
    const options *given = &self->terms.given;
    rd_kafka_error_destroy(rd_kafka_sasl_set_credentials(
        self->fetcher.client.handle, kafka_given_setting(given, "sasl.username", ""),
        kafka_given_setting(given, "sasl.password", "")));
    self->fetcher.taken_bytes = self->fetcher.taken_records = 0;
}

rd_kafka_message_t *fetcher_take(kafka_source *self) {
    kafka_fetcher *fetcher = &self->fetcher;
    rd_kafka_message_t *taken = fetcher->held;
    fetcher->held = nullptr;
    if (taken != nullptr) return taken;
    taken = rd_kafka_consume_queue(fetcher->queue, 0);
    if (taken == nullptr) return nullptr;
    fetcher->taken_bytes += taken->len;
    if (++fetcher->taken_records * ROOM_PARTS >= fetcher->room_records ||
        fetcher->taken_bytes * ROOM_PARTS >= fetcher->room_bytes) {
        tell_of_room(self);
    }
    return taken;
}

int64_t fetcher_lag(const kafka_source *self, const kafka_partition *one) {
    if (one->end == NO_OFFSET || partition_is_done(one)) return 0;
    int64_t end = NO_OFFSET; // as the last fetch had it, with open transactions
    rd_kafka_get_watermark_offsets(self->fetcher.client.handle, one->topic, one->number,
                                   &(int64_t){}, &end);
    if (end < one->end) end = one->end;
    if (end > one->stop) end = one->stop;
    return end > one->next ? end - one->next : 0;
}
