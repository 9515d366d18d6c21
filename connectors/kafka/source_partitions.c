#include "connectors/kafka/source_partitions.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

static int compare(const void *left, const void *right) {
    const kafka_partition *a = left;
    const kafka_partition *b = right;
    return a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                  : strcmp(a->topic, b->topic);
}

static void free_partition(void *item) {
    kafka_partition *self = item;
    free(self->name);
    free(self->topic);
    free(self);
}

void partition_table_free(partition_table *self) {
    tdestroy(self->by_name, free_partition);
    free(self->items);
}

kafka_partition *partition_find(const partition_table *self, const char *topic, int32_t number) {
    kafka_partition wanted = {.topic = (char *)topic, .number = number};
    kafka_partition **found = tfind(&wanted, &self->by_name, compare);
    return found != nullptr ? *found : nullptr;
}

kafka_partition *partition_add(partition_table *self, kafka_position start) {
    kafka_partition *added = memory_zeroed(1, sizeof *added);
    *added = (kafka_partition){.name = text_format("%s/%d", start.topic, start.number),
                               .topic = text_copy(start.topic),
                               .number = start.number,
                               .next = start.next,
                               .stored = start.next,
                               .mirrored = NO_OFFSET,
                               .end = NO_OFFSET,
                               .stop = INT64_MAX,
                               .grown_ms = start.grown_ms};
    tsearch(added, &self->by_name, compare);
    self->items = memory_grow(self->items, &self->capacity, self->count + 1, sizeof(void *));
    return self->items[self->count++] = added;
}

kafka_position position_of_entry(const rd_kafka_topic_partition_t *entry) {
    return (kafka_position){entry->topic, entry->partition, entry->offset, clock_wall_ms()};
}

void position_note(notes *out, kafka_position position) {
    char key[PARTITION_NAME_BYTES];
    char value[48];
    snprintf(key, sizeof key, "%s/%d", position.topic, position.number);
    snprintf(value, sizeof value, "%" PRId64 " %" PRId64, position.next, position.grown_ms);
    notes_set(out, key, value, strlen(value));
}

bool position_read(const note *one, char topic[static PARTITION_NAME_BYTES], kafka_position *out) {
    const char *slash = strchr(one->key, '/');
    if (slash == nullptr || one->value == nullptr) return false;
    snprintf(topic, PARTITION_NAME_BYTES, "%.*s", (int)(slash - one->key), one->key);
    char *rest;
    *out = (kafka_position){topic, (int32_t)strtol(slash + 1, nullptr, 10),
                            strtoll(one->value, &rest, 10)};
    out->grown_ms = strtoll(rest, nullptr, 10);
    return true;
}
