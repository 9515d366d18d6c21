#include "codec/fingerprint.h"

#include <string.h>

// FNV-1a, because one pass gives the hash of every prefix.
uint64_t fingerprint_hash(uint64_t hash, const void *bytes, size_t length) {
    const uint64_t basis = 0xcbf29ce484222325;
    const uint64_t prime = 0x100000001b3;
    hash ^= basis;
    for (size_t i = 0; i < length; i++) hash = (hash ^ ((const unsigned char *)bytes)[i]) * prime;
    return hash ^ basis;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

void fingerprint_add(fingerprint *self, const char *bytes, size_t length) {
    if (length == 0) return;
    size_t to_head = least(length, FINGERPRINT_HEAD_BYTES - self->head_length);
    self->head = fingerprint_hash(self->head, bytes, to_head);
    self->head_length += to_head;

    size_t added = least(length, FINGERPRINT_TAIL_BYTES);
    size_t kept = least(self->tail_length, FINGERPRINT_TAIL_BYTES - added);
    memmove(self->tail, self->tail + self->tail_length - kept, kept);
    memcpy(self->tail + kept, bytes + length - added, added);
    self->tail_length = kept + added;
}

uint64_t fingerprint_tail(const fingerprint *self) {
    return fingerprint_hash(0, self->tail, self->tail_length);
}
