// What a record of a queue, a topic or a request has beside its payload, and its packed form. That
// form is part of the store's format: a change needs a new format version.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/varint.h"

// It owns nothing that it points to. Zeroed, it says nothing.
typedef struct envelope {
    int64_t time_ms;   // event time, if `has_time`; otherwise that is the time of reading
    int64_t source_ms; // when its first ancestor entered the system; 0 for the time of reading
    uint64_t eid;      // 0, or as in lib/eid.h; the batch's partition then names the queue
    uint64_t offset;   // these two of the record that it stems from, for outboxes, if `has_origin`
    uint64_t line;
    int64_t window_start_ms; // these two for outboxes, if `has_window`
    int64_t window_end_ms;
    const char *key;     // NULL if it has none
    const char *headers; // from headers_add. Queues store them, so a source leaves credentials out
    const char *lineage; // for sinks, as in codec/lineage.h; a record's own lineage is its eid
    uint32_t key_length;
    uint32_t headers_length;
    uint32_t lineage_length;
    bool has_time;
    bool has_origin;
    bool has_window;
    bool is_tombstone; // it has no payload
} envelope;

void envelope_pack(buffer *out, const envelope *facts);
// Leaves the reader after the envelope. `out` points into what was read.
void envelope_unpack(value_reader *from, envelope *out);

typedef struct header_field {
    const char *name;
    const char *value; // NULL if it has none
    uint32_t name_length;
    uint32_t value_length;
} header_field;

// Headers keep their order, and a name may come again.
void headers_add(buffer *out, const header_field *field);
bool headers_next(value_reader *from, header_field *out);
