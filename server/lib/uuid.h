// UUIDs (RFC 9562). Each function appends one, as text.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

// Zeroed, it is ready. One thread uses it at a time.
typedef struct uuid_source {
    uint8_t random[4096]; // from the kernel, fetched for many ids at once
    size_t random_left;
    int64_t last_stamp;
} uuid_source;

void uuid_write_v4(buffer *out, uuid_source *source);
// The ids of one source sort in the order they were made, even if the clock goes back.
void uuid_write_v7(buffer *out, uuid_source *source, int64_t now_ms);
// Takes 16 bytes, and overwrites their version and variant bits.
void uuid_write(buffer *out, const char *bytes, int version);
