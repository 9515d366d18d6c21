// Cuts a stream of UTF-8 into the records of batches. It finds where records begin and end, and
// workers check what is in them. The records do not depend on the pieces in which the bytes arrive.
// One thread uses a framer at a time. For each batch:
//
//     framer_begin(framer, out);
//     ... append the stream's next bytes to out->data ...
//     framer_cut(framer, out, FRAME_MORE, err);
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "codec/batch.h"
#include "codec/fingerprint.h"
#include "codec/line_pattern.h"

enum {
    FRAME_DEFAULT_MAX_EVENT = 64 << 20,
    FRAME_LARGEST_MAX_EVENT = 1 << 30,
    FRAME_EXCERPT_BYTES = 64 << 10, // what is kept of a record over the limit
};

// Zeroed, these are the defaults.
typedef struct framing {
    size_t max_event;
    line_pattern *multiline; // lines: matches the first line of each record
    char delimiter;          // CSV and TSV: 0 to detect it
    bool headerless;         // the first row is data
    uint64_t header_line;    // 0 to detect it
    cells names;             // for the columns, in place of any that the input gives
} framing;

// What is known of the bytes that follow those at hand.
typedef enum frame_end {
    FRAME_MORE,  // they are on their way
    FRAME_QUIET, // none has come for a while: do not wait to see whether a whole record goes on
    FRAME_PAUSE, // a later run may find some: hold back only what is visibly incomplete
    FRAME_END,   // there are none
} frame_end;

// Positions store these by name.
#define FRAME_PHASES(X)               \
    X(PHASE_START, "start")           \
    X(PHASE_LINES, "lines")           \
    X(PHASE_MID_LINE, "mid-line")     \
    X(PHASE_DOCUMENTS, "documents")   \
    X(PHASE_ARRAY_OPENED, "opened")   \
    X(PHASE_ARRAY_ELEMENT, "element") \
    X(PHASE_ARRAY_COMMA, "comma")     \
    X(PHASE_ARRAY_DAMAGED, "damaged") \
    X(PHASE_ARRAY_CLOSED, "closed")   \
    X(PHASE_ABOVE_HEADER, "titles")   \
    X(PHASE_ROWS, "rows")             \
    X(PHASE_DONE, "done")

#define FRAME_PHASE_CONSTANT(constant, name) constant,
typedef enum frame_phase { FRAME_PHASES(FRAME_PHASE_CONSTANT) FRAME_PHASE_COUNT } frame_phase;

typedef struct csv_dialect {
    char delimiter;
    char newline;         // '\n', or '\r' for files that have nothing else
    bool spaced;          // a space follows each delimiter, and is no part of the cell
    size_t width;         // cells in a row
    uint64_t header_line; // 0 if there is no header
} csv_dialect;

// A place between two records, with all that a new framer needs to carry on from there.
typedef struct frame_state {
    format kind;
    frame_phase phase;
    uint64_t offset;
    uint64_t line; // from 1; 0 if the stream was entered in the middle
    uint64_t from; // records that start before this offset are passed over
    size_t indent; // JSON: of the present line
    bool in_line;  // JSON: the present line has more than its indent
    csv_dialect dialect;
    cells columns;
} frame_state;

// The state at the start of a stream.
frame_state frame_start(format kind);
void frame_state_copy(frame_state *self, const frame_state *from);

typedef struct framer framer;

// Copies `state`; the first bytes given must be those at its offset. `settings` (or NULL) must
// outlive the framer. `name` stands for the stream in messages.
framer *framer_new(const frame_state *state, const framing *settings, const char *name);
void framer_free(framer *self);

// Gives no more than `records` further records, and none that starts at or after `offset`.
void framer_bound(framer *self, uint64_t records, uint64_t offset);
bool framer_at_bound(const framer *self);
// Passes over the records that start before `offset`.
void framer_pass_over(framer *self, uint64_t offset);

// Puts the bytes that are not yet cut into a batch that has no records.
void framer_begin(framer *self, batch *out);
// Adds the complete records, sets the batch's format and columns, and takes the remaining bytes
// back. It fails only if the layout of CSV cannot be told; bad records are added as rejected.
bool framer_cut(framer *self, batch *out, frame_end end, error *err);

// The place after the last record that was cut.
const frame_state *framer_state(const framer *self);
// Of the bytes before that place. To resume, add those that came before the first state.
fingerprint *framer_fingerprint(framer *self);
// How many bytes were given after that place.
uint64_t framer_pending(const framer *self);
// Whether FRAME_END could give anything more.
bool framer_is_holding(const framer *self);

// Frames the complete text that is in `out->data`. `settings` may be NULL.
bool frame_all(batch *out, format kind, const framing *settings, error *err);
