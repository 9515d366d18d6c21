// Reads a descriptor into batches, from a place that it can name and later come back to.
// One thread uses a reader at a time.
#pragma once

#include "codec/framer.h"
#include "codec/intake.h"

// Zeroed, these are the defaults.
typedef struct read_settings {
    format kind; // FORMAT_AUTO lets the name decide
    framing framing;
    const char *encoding;
} read_settings;

// Offsets count bytes of text, after decompression and conversion to UTF-8.
typedef struct read_place {
    frame_state frame;
    uint64_t head; // the fingerprint of the text before the place
    uint64_t tail;
    uint64_t layout; // a hash of the settings that `frame` follows from
    uint64_t skip;   // records that start in this many stored bytes are passed over
} read_place;

read_place read_place_start(const read_settings *settings, const char *name);
void read_place_copy(read_place *self, const read_place *from);
static inline bool read_place_is_start(const read_place *self) {
    return self->frame.offset == 0 && self->frame.phase == PHASE_START;
}

typedef struct reader reader;

typedef enum reader_result {
    READER_MORE,      // call again, whether or not there are records
    READER_DRY,       // that is all for now; the batch may hold records
    READER_ENDED,     // as READER_DRY, but the stream has ended or a bound is reached
    READER_DISTURBED, // bytes read ahead have changed; a new reader can try from the same place
    READER_FOREIGN,   // the place is not one in this file
    READER_FAILED,
} reader_result;

// `settings` must outlive the reader, which does not close `fd`. A stream has only its start.
reader *reader_new(const read_settings *settings, const char *name, int fd, const read_place *from);
void reader_free(reader *self);

// Says how far to read, or INTAKE_STREAM, and what follows when all of that has been read.
void reader_expect(reader *self, uint64_t size, frame_end end);
// As for framer_bound.
void reader_bound(reader *self, uint64_t records, uint64_t offset);
// Does a batch's worth of work, into a batch that has no records.
reader_result reader_read(reader *self, batch *out, error *err);

// Sets `out` to the place after the last record. False while the first place is still unchecked.
bool reader_place(reader *self, read_place *out);
const intake *reader_intake(const reader *self);
// Whether it has bytes that are not yet part of any record.
bool reader_is_holding(const reader *self);

// Appends the start of a file's text: FINGERPRINT_HEAD_BYTES or more, if there is that much.
void reader_peek(const read_settings *settings, const char *name, int fd, uint64_t size,
                 buffer *out);
