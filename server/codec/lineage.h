// The queued events that an event was made from: a span for each queue, in the order of their
// names. Queues and state store this form, so a change needs a new format version.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/varint.h"

typedef struct lineage_span {
    const char *queue;
    uint32_t queue_length;
    uint64_t first_eid;
    uint64_t last_eid;
    uint64_t units; // how many of the events from the first to the last had a part in it
} lineage_span;

void lineage_add(buffer *out, const lineage_span *span);
bool lineage_next(value_reader *from, lineage_span *out);
// Appends the lineage of an event that was made from both. Neither may lie in `out`.
void lineage_merge(buffer *out, value_reader left, value_reader right);
