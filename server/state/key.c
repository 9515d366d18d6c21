#include "state/key.h"

#include <sys/random.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t seed;

__attribute__((constructor)) static void choose_seed(void) {
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) < 0) seed = (uintptr_t)&seed;
}

uint32_t key_hash(const char *key, size_t length) {
    return (uint32_t)XXH3_64bits_withSeed(key, length, seed) >> 1;
}

void timed_key_write(buffer *out, const timed_key *parts) {
    uint64_t due = __builtin_bswap64((uint64_t)parts->due_ms ^ TIME_SIGN);
    out->length = 0;
    buffer_append(out, &due, sizeof due);
    buffer_append(out, parts->key, parts->key_length);
    buffer_append_byte(out, '\0');
    buffer_append(out, parts->suffix, parts->suffix_length);
    buffer_append_byte(out, (char)parts->suffix_length);
}

timed_key timed_key_read(const char *bytes, size_t length) {
    size_t suffix_length = (unsigned char)bytes[length - 1];
    const char *suffix = bytes + length - 1 - suffix_length;
    const char *key = bytes + sizeof(uint64_t);
    return (timed_key){timed_key_due(bytes), key, (size_t)(suffix - 1 - key), suffix,
                       suffix_length};
}
