#include <search.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/pipeline.h"

// Listing takes time in proportion to the partitions, so many of them are listed less often.
enum { FEW_PARTITIONS = 64, PARTITIONS_PER_MS = 20 };

static int compare_names(const void *left, const void *right) {
    return strcmp(((const known_partition *)left)->name, ((const known_partition *)right)->name);
}

static void free_partition(void *item) {
    free(((known_partition *)item)->name);
    free(item);
}

void partitions_free(partition_book *self) {
    tdestroy(self->by_name, free_partition);
    free(self->partitions);
    buffer_free(&self->name);
}

static known_partition *find(pipeline *owner, size_t source, const char *name, size_t length) {
    partition_book *self = &owner->partitions;
    self->name.length = 0;
    buffer_append_text(&self->name, owner->sources[source].endpoint->name);
    buffer_append_byte(&self->name, '\n');
    buffer_append(&self->name, name, length);
    known_partition wanted = {.name = (char *)buffer_text(&self->name)};
    known_partition **known = tfind(&wanted, &self->by_name, compare_names);
    if (known != nullptr) return *known;
    known_partition *added = memory_zeroed(1, sizeof *added);
    *added = (known_partition){text_copy(wanted.name), (uint32_t)self->count, (uint32_t)source};
    tsearch(added, &self->by_name, compare_names);
    self->partitions =
        memory_grow(self->partitions, &self->capacity, self->count + 1, sizeof(void *));
    return self->partitions[self->count++] = added;
}

known_partition *partitions_recall(pipeline *owner, const char *name) {
    for (size_t i = 0; i < owner->plan->source_count; i++) {
        const char *source = owner->sources[i].endpoint->name;
        size_t length = strlen(source);
        if (strncmp(name, source, length) != 0 || name[length] != '\n') continue;
        return find(owner, i, name + length + 1, strlen(name + length + 1));
    }
    return nullptr;
}

bool partitions_has_vanished(const partition_book *self, const known_partition *partition) {
    return partition->listing != self->listing;
}

static void tell(time_news *news, known_partition *partition, partition_status status) {
    if (partition->status == status) return;
    partition->status = status;
    news->changes = memory_grow(news->changes, &news->change_capacity, news->change_count + 1,
                                sizeof(partition_change));
    news->changes[news->change_count++] =
        (partition_change){partition->number, partition->source, status};
}

typedef struct listing {
    pipeline *owner;
    size_t source;
    bool any;
} listing;

static void note_listed(void *context, const partition_facts *facts) {
    listing *list = context;
    port *source = &list->owner->sources[list->source];
    known_partition *partition = find(list->owner, list->source, facts->name, strlen(facts->name));
    partition->listing = list->owner->partitions.listing;
    partition->has_unread = facts->has_unread;
    partition->changed_ms = facts->changed_ms;
    if (facts->changed_ms > source->newest_change_ms) source->newest_change_ms = facts->changed_ms;
    list->any = true;
}

// A partition that a finite run has read to its end is not silent: the run has only stopped
// listening. It holds time back for the next run, unless it had long been left behind by the
// others.
static partition_status status_of(const pipeline *owner, const known_partition *partition) {
    const port *source = &owner->sources[partition->source];
    if (partitions_has_vanished(&owner->partitions, partition)) return PARTITION_GONE;
    if (partition->has_unread) return PARTITION_UNREAD;
    bool is_file_read_once = partition->changed_ms > 0 && !owner->settings->follow;
    if (!is_file_read_once && source->last_result != READ_END) return PARTITION_CAUGHT_UP;
    bool left_behind = partition->changed_ms + source->endpoint->idle_ms < source->newest_change_ms;
    return source->link->host.final || left_behind ? PARTITION_GONE : PARTITION_UNREAD;
}

static void list_all(pipeline *owner, time_news *news, known_partition *current) {
    partition_book *self = &owner->partitions;
    self->listing++;
    self->listed_ms = clock_steady_ms();
    for (size_t i = 0; i < owner->plan->source_count; i++) {
        const port *source = &owner->sources[i];
        const source_class *class = source->endpoint->connector->source;
        listing list = {owner, i, false};
        if (class->list_partitions != nullptr)
            class->list_partitions(source->connector, note_listed, &list);
        if (!list.any)
            note_listed(&list, &(partition_facts){"", source->last_result == READ_BATCH});
    }
    for (size_t i = 0; i < self->count; i++) {
        if (self->partitions[i] != current)
            tell(news, self->partitions[i], status_of(owner, self->partitions[i]));
    }
}

static known_partition *partition_of(pipeline *owner, const job *one) {
    if (one->input.count == 0 || one->source == nullptr) return nullptr;
    const buffer *name = &one->input.partition;
    bool is_named = one->source->endpoint->connector->source->list_partitions != nullptr;
    return find(owner, (size_t)(one->source - owner->sources), name->data,
                is_named ? name->length : 0);
}

void partitions_tell(pipeline *owner, job *one, input_end end) {
    partition_book *self = &owner->partitions;
    time_news *news = &one->news;
    int64_t now_ms = clock_wall_ms();
    news->now_ms = self->now_ms = now_ms > self->now_ms ? now_ms : self->now_ms;
    news->end = end;
    news->change_count = 0;
    if (!owner->plan->has_timers) return;
    known_partition *current = partition_of(owner, one);
    bool has_switched = current == nullptr || current->number != self->last_read;
    int64_t age_ms = clock_steady_ms() - self->listed_ms;
    if (self->listing == 0 || end != INPUT_GOES_ON ||
        (has_switched && self->count <= FEW_PARTITIONS) ||
        age_ms >= PULSE_INTERVAL_MS + (int64_t)self->count / PARTITIONS_PER_MS) {
        list_all(owner, news, current);
    }
    news->has_records = current != nullptr;
    if (current != nullptr) {
        tell(news, current, PARTITION_UNREAD);
        self->last_read = current->number;
    }
    news->partition = self->last_read;
}
