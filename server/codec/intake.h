// The text that a descriptor holds, piece by piece. One thread uses an intake at a time.
#pragma once

#include <stdint.h>

#include "codec/decoder.h"
#include "codec/fingerprint.h"

// A file is read by offset, up to `size`. Anything else is read as a stream, without waiting.
#define INTAKE_STREAM UINT64_MAX

typedef struct intake {
    int fd;            // the owner's
    uint64_t size;     // the owner may raise it as the file grows
    bool complete;     // the file will not grow, so it must not stop inside a compressed frame
    uint64_t at;       // in the stored bytes
    uint64_t consumed; // stored bytes that were read rather than jumped over
    bool ended;        // the stream has
    fingerprint print; // of the stored bytes before `at`
    decoder *decoding; // NULL once the stored bytes have proved to be the text
} intake;

typedef enum intake_result {
    INTAKE_MORE,      // call again, even if nothing was appended
    INTAKE_DRY,       // that is all for now
    INTAKE_DISTURBED, // what was read before is no longer in the file
    INTAKE_FAILED,
} intake_result;

// Reads up to `wanted` stored bytes, in one system call for a file, and appends text to `out`.
intake_result intake_pull(intake *self, buffer *out, size_t wanted, error *err);
// Moves to an offset of a plain file.
intake_result intake_jump(intake *self, uint64_t offset, error *err);
// Whether the file still starts as it did. Each pull only checks the bytes just before it.
intake_result intake_check_head(const intake *self, error *err);
