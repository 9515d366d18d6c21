#include "codec/lineage.h"

#include "base/bytes.h"

void lineage_add(buffer *out, const lineage_span *span) {
    varint_write(out, span->queue_length);
    buffer_append(out, span->queue, span->queue_length);
    varint_write(out, span->first_eid);
    varint_write(out, span->last_eid - span->first_eid);
    varint_write(out, span->units);
}

bool lineage_next(value_reader *from, lineage_span *out) {
    if (from->at == from->end) return false;
    out->queue_length = (uint32_t)varint_read(from);
    out->queue = value_take_bytes(from, out->queue_length);
    out->first_eid = varint_read(from);
    out->last_eid = out->first_eid + varint_read(from);
    out->units = varint_read(from);
    return !from->damaged;
}

// Only the ends of a span are known, so only they can show that an event is in both. The results of
// one event follow each other, and a running total's spans start alike.
static uint64_t shared_units(const lineage_span *a, const lineage_span *b) {
    if (a->first_eid == b->first_eid || a->last_eid == b->last_eid) {
        return a->units < b->units ? a->units : b->units;
    }
    return a->last_eid == b->first_eid || b->last_eid == a->first_eid;
}

static void widen(lineage_span *span, const lineage_span *other) {
    span->units += other->units - shared_units(span, other);
    if (other->first_eid < span->first_eid) span->first_eid = other->first_eid;
    if (other->last_eid > span->last_eid) span->last_eid = other->last_eid;
}

void lineage_merge(buffer *out, value_reader left, value_reader right) {
    lineage_span a;
    lineage_span b;
    bool has_a = lineage_next(&left, &a);
    bool has_b = lineage_next(&right, &b);
    while (has_a || has_b) {
        int order = has_a && has_b ? bytes_compare(a.queue, a.queue_length, b.queue, b.queue_length)
                                   : (int)has_b - (int)has_a;
        if (has_a && has_b && order == 0) widen(&a, &b);
        lineage_add(out, order <= 0 ? &a : &b);
        if (order <= 0) has_a = lineage_next(&left, &a);
        if (order >= 0) has_b = lineage_next(&right, &b);
    }
}
