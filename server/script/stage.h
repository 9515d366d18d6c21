// One worker's pass over a batch, as lua/neap/stage.lua drives it: it takes each record's value,
// runs the steps, and writes to sinks or reports a failure. A record passes whole or not at all.
//
// Records are taken in stretches. If `holding`, all values of a stretch stay alive together, for
// steps that work on many at once; otherwise each value ends when the next is taken.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "codec/batch.h"
#include "script/document.h"
#include "script/encoder.h"
#include "script/output.h"

// What a stage needs from the engine. Both may wait, and return false if the pipeline has failed.
typedef struct stage_host stage_host;
struct stage_host {
    // Returns once every earlier batch is delivered.
    bool (*await_turn)(stage_host *self);
    // Delivers and clears the output so far, which covers the records before `end`.
    bool (*deliver_early)(stage_host *self, uint32_t end);
};

typedef struct stage {
    // Set by Lua.
    document *document;
    encoder *encoder;
    int32_t step;    // the one that is running
    uint32_t record; // the one whose value is passing

    // Set by the engine.
    stage_host *host;
    struct sink_form **forms; // by sink
    uint32_t max_failures;    // in a row
    const batch *input;
    output *output;
    double read_ms;

    uint32_t next;
    uint32_t stretch_start;
    uint32_t stretch_end;
    bool holding;
    bool has_turn;
    bool halted;
    json_scanner *scanner;
    cells row;
    notes proposals; // of columns: by target, the sink and the record
    error problem;
} stage;

void stage_init(stage *self);
void stage_free(stage *self);
void stage_begin(stage *self, const batch *input, output *made);

// Starts the next stretch, of at most `count` records. Returns false when the batch is done.
bool stage_open_stretch(stage *self, uint32_t count, bool holding);
// Takes back all that the stretch did, so that it can be done again.
void stage_rewind(stage *self);
// The next record's value, in `document`, or FOUND_NOTHING at the stretch's end. With `as_bytes` it
// is not decoded. A record that cannot be decoded fails here, and is passed over.
found stage_next(stage *self, bool as_bytes);
// Takes back the record's output and reports it. `bytes` replaces the record's own, unless NULL.
void stage_fail(stage *self, const char *step, const char *script, uint32_t script_line,
                const char *message, const char *bytes, size_t bytes_length);

typedef enum write_mode {
    WRITE_VALUE,
    WRITE_CONVERTED, // its `to_json` methods have been applied
    WRITE_BYTES,     // a string from `to_bytes`
} write_mode;

// Encodes the encoder's anchored value for a sink. `target` is NULL unless the sink computes one.
encode_result stage_write(stage *self, uint32_t sink, const char *target, size_t target_length,
                          write_mode mode);
// Confirms all columns that stage_write proposed, or withdraws those from `record` on.
void stage_settle_columns(stage *self, bool confirmed);
