// Recognises a stream that was read up to some point, by its first and its last bytes. The hashes
// are stored in positions, so they must never change. A zeroed fingerprint is that of no bytes.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { FINGERPRINT_HEAD_BYTES = 1024, FINGERPRINT_TAIL_BYTES = 256 };

typedef struct fingerprint {
    uint64_t head; // the hash of the first `head_length` bytes
    size_t head_length;
    size_t tail_length;
    char tail[FINGERPRINT_TAIL_BYTES];
} fingerprint;

// Takes the stream's next bytes. Those that are in neither the head nor the tail may be left out.
void fingerprint_add(fingerprint *self, const char *bytes, size_t length);
uint64_t fingerprint_tail(const fingerprint *self);
// Extends a hash, which starts as 0, by more bytes.
uint64_t fingerprint_hash(uint64_t hash, const void *bytes, size_t length);
