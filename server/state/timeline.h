// Event time as one timed keyspace sees it: a time for each partition, and from these the time up
// to which its rows are due. Every worker keeps its own copy; all get the same news and the same
// ticks in the same order, so all agree.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Times lie strictly between these, with room to add any duration.
#define TIME_END ((int64_t)1 << 60)
#define TIME_NONE (-TIME_END)

typedef enum partition_status {
    PARTITION_GONE,   // it holds nothing back: it has vanished, or will give no more
    PARTITION_UNREAD, // it has input waiting
    PARTITION_CAUGHT_UP,
} partition_status;

typedef struct partition_change {
    uint32_t partition; // numbered across all sources
    uint32_t source;
    partition_status status;
} partition_change;

typedef enum input_end {
    INPUT_GOES_ON,
    INPUT_PAUSES, // this run has read everything; a later one may bring more
    INPUT_ENDS,
} input_end;

// What a batch tells of time, before any of its records is run.
typedef struct time_news {
    int64_t now_ms; // never goes back
    bool has_records;
    bool is_replay;     // they are dead letters, which their partition has long passed
    uint32_t partition; // of its records
    partition_change *changes;
    size_t change_count;
    size_t change_capacity;
    input_end end;
} time_news;

typedef struct timeline_plan {
    const bool *stamps; // by step: the `timestamp` steps that feed it. NULL: it follows the clock
    const int64_t *idle_ms; // by source: its `idle`, or -1 if it does not feed those steps
    int64_t grace_ms;       // rows are due this long after their time
    int64_t delay_ms;       // and as much later again as the steps before it hold events back
    input_end fires_at;     // the end at which all rows are due; INPUT_GOES_ON: none
    bool closes_for_good;   // what fired at the end is not opened again by a later run
} timeline_plan;

typedef struct partition_time {
    int64_t time_ms;
    int64_t event_ms; // its time when it last gave records, and the clock then
    int64_t heard_ms;
    int64_t idle_ms;
    partition_status status;
} partition_time;

typedef struct timeline {
    const timeline_plan *plan;
    partition_time *partitions;
    size_t partition_count;
    uint32_t current;  // the partition whose batch is running
    int64_t others_ms; // the least time among the rest
    int64_t now_ms;
    int64_t due_ms;     // rows up to this time are due
    int64_t lasting_ms; // what a later run must take `due_ms` to be
} timeline;

void timeline_init(timeline *self, const timeline_plan *plan);
void timeline_free(timeline *self);
void timeline_restore(timeline *self, uint32_t partition, int64_t time_ms);

void timeline_hear(timeline *self, const time_news *news);
// An event of the current partition has this time.
void timeline_tick(timeline *self, int64_t time_ms);
// The clock time before which, without more input, rows of this time cannot become due.
int64_t timeline_earliest_clock(const timeline *self, int64_t row_ms);
// The latest time for which an event of the current partition comes too late.
int64_t timeline_late_through(const timeline *self);
