#include "lib/uuid.h"

#include <stdlib.h>

#include "lib/armor.h"

enum { UUID_BYTES = 16, COUNTER_BITS = 12 };

static char *take_random(uuid_source *source) {
    if (source->random_left == 0) {
        arc4random_buf(source->random, sizeof source->random);
        source->random_left = sizeof source->random;
    }
    source->random_left -= UUID_BYTES;
    return (char *)source->random + source->random_left;
}

void uuid_write(buffer *out, const char *bytes, int version) {
    char marked[UUID_BYTES];
    memcpy(marked, bytes, sizeof marked);
    marked[6] = (char)((marked[6] & 0x0f) | version << 4);
    marked[8] = (char)((marked[8] & 0x3f) | 0x80);
    armor_hex(out, marked, 4);
    for (int at = 4; at <= 10; at += 2) {
        buffer_append_byte(out, '-');
        armor_hex(out, marked + at, at < 10 ? 2 : 6);
    }
}

void uuid_write_v4(buffer *out, uuid_source *source) {
    uuid_write(out, take_random(source), 4);
}

void uuid_write_v7(buffer *out, uuid_source *source, int64_t now_ms) {
    // A stamp is the time followed by a counter, which carries into the time when it is full.
    int64_t stamp = now_ms << COUNTER_BITS;
    if (stamp <= source->last_stamp) stamp = source->last_stamp + 1;
    source->last_stamp = stamp;
    char *bytes = take_random(source);
    for (int i = 0; i < 6; i++) bytes[i] = (char)(stamp >> (COUNTER_BITS + 40 - 8 * i));
    bytes[6] = (char)(stamp >> 8);
    bytes[7] = (char)stamp;
    uuid_write(out, bytes, 7);
}
