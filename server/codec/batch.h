// What a source hands to a worker: the undecoded records of one stretch of one partition.
// Each worker owns one batch and reuses it. A zeroed batch is empty and ready.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/notes.h"
#include "codec/csv.h"
#include "codec/envelope.h"
#include "codec/format.h"

// Sources fill about this much, so that a batch stays in the worker's cache.
enum { BATCH_TARGET_BYTES = 128 * 1024 };

// A record's `problem` if it is a dead letter for a later level: that level, and then a message.
enum { RECORD_IS_MESSAGE = INT32_MAX };

typedef struct record {
    uint64_t offset; // where it starts in its partition
    uint64_t line;   // of its first byte, from 1; 0 where there are no lines
    uint32_t start;  // in the batch's data; the line end is left out
    uint32_t length;
    uint32_t problem;  // 0, or 1 + where its message starts in `problems`
    uint32_t envelope; // 0, or 1 + where it starts in `envelopes`
} record;

typedef struct batch {
    buffer data; // UTF-8, unless the source cannot know or the format is `bytes`
    record *records;
    size_t count;
    size_t capacity;
    buffer problems;            // messages for records that the source already knows to be bad
    buffer partition;           // a file's path; empty if the source has no partitions
    format format;              // FORMAT_AUTO only for records that stand for a script's own values
    cells columns;              // CSV and TSV: unique names; with none, a row becomes a list
    char delimiter;             // CSV and TSV
    notes position;             // saved in the checkpoint that holds this batch's output
    buffer envelopes;           // packed
    int64_t earliest_source_ms; // among the envelopes; 0 if it is the time of reading
    uint64_t receipt; // 0, or a rising number that the source gets back after that checkpoint
    // The engine's, and kept by batch_clear. Unless it is 0, steps may wait for each record, so a
    // source should stop at about this many.
    size_t wanted;
} batch;

static inline bool batch_has_enough(const batch *self) {
    return self->wanted != 0 && self->count >= self->wanted;
}

record *batch_add(batch *self, size_t start, size_t length, uint64_t offset, uint64_t line);
// Makes the last record a dead letter with this message, without decoding it.
void batch_reject_last(batch *self, const char *message);
// Gives the last record a copy of this envelope. Its source's class must have `has_envelopes`.
void batch_wrap_last(batch *self, const envelope *facts);
// `out` points into the batch. It is zeroed if the record has none.
void batch_envelope(const batch *self, const record *one, envelope *out);
void batch_clear(batch *self);
void batch_free(batch *self);
