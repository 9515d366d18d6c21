#include "state/timeline.h"

#include <stdlib.h>

#include "base/memory.h"

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

void timeline_init(timeline *self, const timeline_plan *plan) {
    *self = (timeline){.plan = plan, .due_ms = TIME_NONE, .lasting_ms = TIME_NONE};
}

void timeline_free(timeline *self) {
    free(self->partitions);
}

static partition_time *partition_at(timeline *self, uint32_t partition) {
    size_t known = self->partition_count;
    self->partitions = memory_grow(self->partitions, &self->partition_count, (size_t)partition + 1,
                                   sizeof(partition_time));
    while (known < self->partition_count) {
        self->partitions[known++] = (partition_time){.time_ms = TIME_NONE, .event_ms = TIME_NONE};
    }
    return &self->partitions[partition];
}

void timeline_restore(timeline *self, uint32_t partition, int64_t time_ms) {
    partition_time *restored = partition_at(self, partition);
    restored->time_ms = restored->event_ms = time_ms;
}

static void advance(timeline *self, int64_t time_ms) {
    if (time_ms == TIME_NONE || time_ms == TIME_END || self->due_ms == TIME_END) return;
    self->due_ms = most(self->due_ms, time_ms - self->plan->grace_ms - self->plan->delay_ms);
    self->lasting_ms = most(self->lasting_ms, self->due_ms);
}

static void note_changes(timeline *self, const time_news *news) {
    for (size_t i = 0; i < news->change_count; i++) {
        const partition_change *change = &news->changes[i];
        if (self->plan->idle_ms[change->source] < 0) continue;
        partition_time *changed = partition_at(self, change->partition);
        if (changed->status == PARTITION_GONE) changed->heard_ms = news->now_ms;
        changed->status = change->status;
        changed->idle_ms = self->plan->idle_ms[change->source];
    }
}

// The time up to which a partition lets the others go.
static int64_t hold_of(partition_time *partition, int64_t now_ms) {
    int64_t silence_ms = now_ms - partition->heard_ms;
    if (partition->status == PARTITION_GONE) return TIME_END;
    if (partition->status != PARTITION_CAUGHT_UP || silence_ms < partition->idle_ms) {
        return partition->time_ms;
    }
    if (partition->event_ms == TIME_NONE) return TIME_END;
    partition->time_ms = most(partition->time_ms, least(partition->event_ms + silence_ms, now_ms));
    return partition->time_ms;
}

static void follow_partitions(timeline *self, const time_news *news) {
    note_changes(self, news);
    partition_time *current = partition_at(self, news->partition);
    if (news->has_records) {
        current->event_ms = current->time_ms;
        current->heard_ms = news->now_ms;
    }
    self->current = news->partition;
    self->others_ms = TIME_END;
    for (partition_time *one = self->partitions; one < self->partitions + self->partition_count;
         one++) {
        if (one != current) self->others_ms = least(self->others_ms, hold_of(one, news->now_ms));
    }
    advance(self, least(self->others_ms, hold_of(current, news->now_ms)));
}

void timeline_hear(timeline *self, const time_news *news) {
    self->now_ms = news->now_ms;
    if (self->plan->stamps != nullptr) {
        follow_partitions(self, news);
    } else {
        advance(self, news->now_ms);
    }
    if (self->plan->fires_at != INPUT_GOES_ON && news->end >= self->plan->fires_at) {
        self->due_ms = TIME_END;
    }
}

void timeline_tick(timeline *self, int64_t time_ms) {
    partition_time *current = &self->partitions[self->current];
    time_ms = least(time_ms, self->now_ms);
    if (time_ms <= current->time_ms) return;
    current->time_ms = current->event_ms = time_ms;
    advance(self, least(self->others_ms, time_ms));
}

// Time moves no faster than the clock, except that it jumps when a partition turns idle. Until
// then, that partition holds it still.
int64_t timeline_earliest_clock(const timeline *self, int64_t row_ms) {
    int64_t clock_ms = self->now_ms + (row_ms - self->due_ms);
    int64_t needed_ms = row_ms + self->plan->grace_ms + self->plan->delay_ms;
    int64_t held_until_ms = TIME_NONE;
    for (size_t i = 0; i < self->partition_count; i++) {
        const partition_time *one = &self->partitions[i];
        int64_t idle_from_ms = one->heard_ms + one->idle_ms;
        if (one->status == PARTITION_GONE || idle_from_ms <= self->now_ms) continue;
        clock_ms = least(clock_ms, idle_from_ms);
        if (one->time_ms < needed_ms) held_until_ms = most(held_until_ms, idle_from_ms);
    }
    return most(clock_ms, held_until_ms);
}

int64_t timeline_late_through(const timeline *self) {
    if (self->plan->stamps == nullptr) return self->due_ms;
    return most(self->due_ms, self->partitions[self->current].time_ms - self->plan->grace_ms);
}
