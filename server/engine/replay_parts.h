// What the files of the replay share, and what the rest of the engine calls in them.
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "codec/json_document.h"
#include "engine/job.h"
#include "engine/replay.h"
#include "script/stage_parts.h"
#include "store/letters.h"

// A stored letter, read back. An absent text is empty.
typedef struct letter {
    bool has_origin;
    buffer source;
    buffer file;
    uint64_t line;
    uint64_t offset;
    buffer envelope; // packed
    bool is_cut_short;
    bool is_lost; // nothing was kept that could run again

    // As a source gave it.
    format format; // FORMAT_AUTO for one of a script's own values
    char delimiter;
    cells columns;
    buffer bytes; // or the values, in the encoding of state

    // Or else on its way to a later level.
    buffer place;
    buffer branch;
    bool has_twins;
    bool has_key;
    buffer key;
    bool has_companion;
    event_context context;

    // Or refused by this sink, in its format.
    buffer sink;
    bool has_target;
    buffer target;
    buffer header;

    json_document parsed;
    json_scanner *scanner;
    buffer scratch;
} letter;

typedef enum replay_phase {
    REPLAY_NONE,
    REPLAY_READING,
    REPLAY_READ, // and so on for its last job, which has no records
    REPLAY_DELIVERED,
    REPLAY_CUT,
    REPLAY_COMMITTED,
} replay_phase;

typedef struct replayed_letters {
    buffer ids; // of `id_range`s
    uint64_t count;
    uint64_t failed_again;
} replayed_letters;

typedef struct replay {
    _Atomic replay_phase phase;
    bool force;
    int64_t end_id;
    replay_listener *done;
    void *context;
    uv_async_t *committed;
    replay_result result; // the reader notes what stays, and the committer what has gone

    // By the turn to read.
    store *reader;
    letter_page page;
    size_t page_at;
    int64_t next_id;
    letter next;

    replayed_letters delivered; // by the turn
    replayed_letters cut;       // the committer's
} replay;

// replay_letter.c. Returns false if the line is damaged.
bool letter_read(letter *self, const buffer *lines, size_t start, size_t length);
void letter_free(letter *self);

// replay_reading.c. With the turn to read. Fills an empty job with the next letters that can run.
bool replay_fill(struct pipeline *owner, job *one, error *err);

// replay_sinks.c

// The sink that refused the letter's event, or NULL if the script no longer has it.
struct port *replay_find_sink(struct pipeline *owner, letter *next);
// With the turn. Writes the job's `sink_letters`, and empties them.
bool replay_send_to_sinks(struct pipeline *owner, job *one, error *err);

// replay.c

// With the lock.
bool replay_may_read(const struct pipeline *owner);
// With the turn, when one of its jobs is delivered in full.
void replay_delivered(struct pipeline *owner, const job *one);
// The committer's: with the turn, in the transaction, and after it.
void replay_cut(struct pipeline *owner);
bool replay_write(struct pipeline *owner, error *err);
void replay_committed(struct pipeline *owner);
// Loop thread, after the last checkpoint. Tells the listener, if it is still waiting.
void replay_end(struct pipeline *owner);

// Adds to a buffer of rising `id_range`s.
void id_ranges_add(buffer *ranges, id_range added);
