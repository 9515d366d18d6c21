// One worker's pass over a task, as lua/neap/stage.lua drives it. Lua takes each unit (a record, a
// message or a timer), runs the steps, and writes to sinks, state and later levels, or reports a
// failure. A unit passes whole or not at all.
//
// Units are taken in stretches. If `holding`, all values of a stretch stay alive together, for
// steps that work on many at once; otherwise each value ends when the next is taken.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "script/decode_value.h"
#include "script/encoder.h"
#include "script/task.h"

enum {
    LINEAGE_NONE,
    LINEAGE_OWN,  // the event stems from the current record alone, and has its envelope
    LINEAGE_KEPT, // from here on, the number is from stage_keep_lineage
};

// What travels with an event, beside its key and value.
typedef struct event_context {
    double time;
    double source_time;
    double window_start;
    double window_end;
    bool has_window;
    bool has_origin; // it stems from the current record
    bool is_stamped; // its time is its partition's, by which it can be late
    int32_t lineage;
} event_context;

// A message's entry is its step, or that plus a multiple of ENTRIES_PER_ROLE if only a dead letter
// enters there (lua/neap/replay.lua).
enum { ENTRY_NONE = 0, ENTRY_OF_LIST = -1, ENTRIES_PER_ROLE = 1 << 24 };

// A point to which output and state can be taken back.
typedef struct stage_mark {
    uint32_t serial;
    uint32_t undo;
} stage_mark;

// What a stage needs from the engine.
typedef struct stage_host stage_host;
struct stage_host {
    // Waits until all before the task is delivered. Returns false if it cannot.
    bool (*await_turn)(stage_host *self);
    bool (*may_wait)(stage_host *self);
};

// Of one node of the graph. Lua adds to them, and other threads may read them at any time.
typedef struct node_counts {
    double passed;
    double failed;
} node_counts;

typedef struct stage {
    // Set by Lua.
    document *document;
    encoder *encoder;
    int32_t step;          // the one that is running
    node_counts *counts;   // NULL unless steps are counted
    struct caller *caller; // NULL until the VM makes a call
    bool runs_one_unit;    // although the stretch holds many

    // Of the current unit. Lua may change the first two.
    event_context context;
    stage_mark mark; // to which a failure goes back
    int32_t record;
    uint32_t unit;   // the index of its record or message in the task
    int32_t entry;   // a message's step, or -1 less a timer's keyspace
    const char *key; // NULL if it has none
    int32_t key_length;
    bool has_companion; // a message's second value
    double due;         // of a timer, with its row's header and lineage
    row_header unit_header;
    int32_t unit_lineage;
    const char *suffix;
    int32_t suffix_length;

    // Of the row that was loaded or has come due. `values` also serves a message.
    value_reader values;
    row_header header;
    bool row_changed; // by stage_store

    envelope envelope; // of the record just taken, or as stage_describe left it

    // Set by the engine.
    stage_host *host;
    struct sink_form **forms; // by sink
    bool stops_at_failure;
    task *task;
    struct stage_state *state; // NULL if no step keeps any

    place position;
    uint32_t ordinal; // how many things the unit has emitted
    bool is_nested;   // their positions go in the tail
    place stretch_place;
    stage_mark stretch_mark;
    uint32_t stretch_start;
    uint32_t stretch_end;
    bool holding;
    bool is_under_way;
    bool is_retrying;       // the next unit, or the present one, has been cut short before
    uint32_t careful_start; // from here up to the end, each stretch is one unit
    uint32_t careful_end;
    uint32_t progress; // changes whenever the script has had its turn
    buffer held;
    int32_t first_held; // the number under which the current unit's first value is, or would be
    buffer tick_times;  // by `timestamp` step: the latest that this task has told
    value_reader unit_values;
    excerpt_habit **habits; // by step; NULL until needed
    size_t habit_capacity;
    bool skips_text; // the last message had an excerpt, and those have been enough
    json_scanner *scanner;
    cells row;
    buffer lineages;
    buffer own_lineage;
    buffer merged_lineage;
    buffer wrapping; // from stage_wrap
    bool wraps_tombstone;
    notes proposals; // of columns: by target, the sink and the serial
    error problem;
    buffer retry; // a message and its values, for the next failure
} stage;

// stage.c

void stage_init(stage *self);
void stage_free(stage *self);
// Makes `counts`, unless an earlier VM has.
void stage_count_nodes(stage *self, size_t count);
void stage_begin(stage *self, task *work);
// Fails if the state could not be read or written.
bool stage_end(stage *self, error *err);

// Starts the next stretch, of at most `count` units. Returns false when the task has stopped.
bool stage_open_stretch(stage *self, uint32_t count, bool holding);
// Takes back all that the stretch did, so that it can be done again.
void stage_rewind(stage *self);
// When the VM has been stopped: takes back what was under way, for another VM to do again. Returns
// whether that was one unit, which is then to blame.
bool stage_recover(stage *self);
// Level 0. The next record's value, in `document`, or FOUND_NOTHING at the stretch's end. With
// `as_bytes` it is not decoded. A record that cannot be decoded fails here, and is passed over.
// A record with an envelope may give FOUND_TOMBSTONE.
found stage_next_record(stage *self, bool as_bytes);
// Between tasks: the same for the record at a stand-in task's `next`. It does not move on, and a
// bad record gives FOUND_NOTHING and sets `problem`.
found stage_try_record(stage *self, bool as_bytes);
// Later levels. Takes the next message or timer, or returns false at the stretch's end.
bool stage_next_unit(stage *self);
// From here on, a failure leaves what the unit has done so far.
void stage_keep(stage *self);

// stage_hold.c

// Saves the current event's position and context for the rest of the stretch, under the number
// that it returns. stage_resume makes them current again.
int32_t stage_hold(stage *self);
void stage_resume(stage *self, int32_t held);
// After stage_resume and stage_keep. Takes back all that the event's unit has emitted, while that
// of the other units stays, and makes the unit current for stage_fail. It returns false if they
// rest on columns that this one gave; the whole stretch must then be taken back.
bool stage_take_back_unit(stage *self);
// Now and then during a wait for a service. If it returns false, the task is abandoned.
bool stage_may_wait(stage *self);

// stage_envelope.c

// Sets `envelope` to the current event's eid, headers and lineage.
void stage_describe(stage *self);
// Prepares the current event's envelope for a sink that wants one, ahead of stage_write.
// `headers` is NULL for the event's own. With `keeps_key`, a NULL key stands for its record's.
void stage_wrap(stage *self, uint32_t sink, const char *key, size_t key_length, bool keeps_key,
                const buffer *headers, bool is_tombstone);
// A lineage that covers this one and that of the row last loaded.
int32_t stage_add_lineage(stage *self, int32_t lineage);

// stage_fail.c

// Says where and how the next failure's dead letter would run again, in the current context, unless
// that is as the current record or message. `values` is in the encoding of state.
void stage_set_retry(stage *self, int32_t entry, const char *values, size_t length,
                     bool has_companion);
// Takes back the unit's work and reports it. `bytes` replaces the record's own, unless NULL.
void stage_fail(stage *self, const char *step, const char *script, uint32_t script_line,
                const char *message, const char *key, size_t key_length, const char *bytes,
                size_t bytes_length, bool is_fatal);

// stage_write.c

typedef enum write_mode {
    WRITE_VALUE,
    WRITE_CONVERTED, // its `to_json` methods have been applied
    WRITE_BYTES,     // a string from `to_bytes`
} write_mode;

// Encodes the encoder's anchored value for a sink. `target` is NULL unless the sink computes one.
encode_result stage_write(stage *self, uint32_t sink, const char *target, size_t target_length,
                          write_mode mode);

// stage_send.c

// Sends the anchored value, and the anchor's item 0 if that is not nil, to a step of a later level.
encode_result stage_send(stage *self, uint32_t level, int32_t entry, const char *key,
                         size_t length);
// Whether a `timestamp` step's time is worth telling, because it is later than the last.
bool stage_is_new_time(stage *self, int32_t step, double time);
void stage_send_tick(stage *self, uint32_t level, int32_t step, double time);

// stage_state.c. A NULL key stands for the row that stage_name_row named last.

void stage_name_row(stage *self, const char *key, size_t length, double due, const char *suffix,
                    size_t suffix_length);
// Sets `values` and `header`, if there is such a row.
bool stage_load(stage *self, uint32_t space, const char *key, size_t length);
// Stores the anchored value.
encode_result stage_store(stage *self, uint32_t space, const char *key, size_t length, double time,
                          double stamp);
// Returns whether there was such a row.
bool stage_erase(stage *self, uint32_t space, const char *key, size_t length);
// The time up to which a timed keyspace's rows are due, and for which this event comes too late.
double stage_due_through(stage *self, uint32_t space);
double stage_late_through(stage *self, uint32_t space);
