// What the files of the stage share, and what the engine sees of a worker's state.
#pragma once

#include "codec/lineage.h"
#include "script/stage.h"
#include "state/cache.h"

// A keyspace as the script planned it.
typedef struct keyspace_plan {
    char *name;
    char *kind;
    char *place;
    char *cached_in; // NULL, or a keyspace whose changes this script would never pass on
    int64_t version;
    int64_t copy_of; // -1, or the keyspace whose rows it starts with
    bool can_migrate;
    bool queryable;
    bool resident;
    bool timed;
    bool keeps_lineage; // each row has that of the event that stored it
    uint32_t level;
    timeline_plan time;
} keyspace_plan;

// A pass over a level's timed keyspaces, which fires the rows that something has made due.
typedef struct sweep {
    place cause;
    enum { SWEEP_NEWS, SWEEP_TICK, SWEEP_OVERDUE } kind;
    int32_t step; // of a tick, with its time
    int64_t time_ms;
    uint32_t keyspace; // the one that it has come to
    bool has_advanced; // that one's time
    bool again;        // a timer has set one that is due, in a keyspace that it has passed
} sweep;

// The innermost sweep is last, and comes first in position.
typedef struct sweep_stack {
    sweep *sweeps;
    size_t count;
    size_t capacity;
    bool has_timers;
    int32_t first_large; // the level's first keyspace with many cached rows, or -1
} sweep_stack;

typedef struct stage_state {
    state_cache *cache;
    const keyspace_plan *plans;
    size_t keyspace_count;
    timeline *timelines; // by keyspace
    sweep_stack *levels;
    size_t level_count;
    bool has_overdue; // the unit has stored a row that is due already
    buffer row_key;
    buffer row_bytes;
    buffer fired; // the current timer's key and row
} stage_state;

// Takes over the cache.
stage_state *stage_state_new(state_cache *cache, const keyspace_plan *plans, size_t keyspace_count,
                             size_t level_count);
// For keyspaces that differ only in how their time is kept.
void stage_state_replan(stage_state *self, const keyspace_plan *plans);
// The clock time before which, without more input, no timer of this worker can fire.
int64_t stage_state_earliest_clock(stage_state *self);
void stage_state_free(stage_state *self);

// An item in a level's outlet. The key follows it, then any lineage that was kept, and then the
// values.
typedef struct message {
    event_context context; // a tick has only the time
    int32_t entry;         // or a tick's step
    int32_t key_length;    // -1 if there is no key
    bool has_companion;
    uint16_t excerpt_length; // it follows the values
} message;

// An item in the outlet for failures. The texts follow it, in the order below.
typedef struct failure {
    uint32_t script_line; // 0 if the script had no part in it
    uint32_t key_length;
    uint32_t bytes_length;
    uint32_t values_length;
    bool has_key;
    bool has_origin; // it stems from the record in its position, and not from a timer
    bool is_fatal;
    bool is_record; // its bytes are the record's own, and not a value as JSON
    message again;  // otherwise this, with the key and the values, would try it again
} failure;

typedef struct failure_texts {
    failure facts;
    const char *step;
    const char *script;
    const char *message;
    const char *key;
    const char *bytes;
    const char *values; // with any lineage that was kept, as in a message
} failure_texts;

// stage_fail.c

failure_texts failure_read(item_ref item);

// stage_send.c

// Appends the current event's lineage as a message holds it.
void stage_write_lineage(stage *self, buffer *out);
// Makes a message's key, context and values the current ones.
void stage_open_message(stage *self, item_ref item);
// Passes on a record that is a message.
void stage_send_record(stage *self, const record *one);

// stage.c

// Ends the last unit for good, unless the stretch holds its values. False if no other may follow.
bool stage_between_units(stage *self);
// Starts a unit at `position`, or pauses the task there and returns false.
bool stage_begin_unit(stage *self);
void stage_roll_back(stage *self, stage_mark mark);
// Makes the outlet's bytes from `start` on into the next thing that the unit emits.
outlet_item *stage_emit(stage *self, outlet *to, size_t start);
// Stops the task, to do the stretch again when all before it is delivered.
void stage_ask_for_turn(stage *self);

// stage_envelope.c

// Copies a lineage, and gives the number for it in a context. That lasts as long as the unit.
int32_t stage_keep_lineage(stage *self, const char *bytes, uint32_t length);
// Valid until the next call of either.
value_reader stage_read_lineage(stage *self, int32_t lineage);

// stage_write.c. Confirms the columns proposed before this serial, or withdraws those from it on.
void stage_settle_columns(stage *self, uint32_t serial, bool confirmed);
// Whether an event that has proposed columns is no longer in the output.
bool stage_has_lost_proposer(const stage *self);

// sweep.c

// Starts a sweep of the current level, caused by what is at `position`.
sweep *sweep_start(stage *self);
// Makes the next timer the current unit, if one comes before `bound`.
bool sweep_fire(stage *self, position bound);
