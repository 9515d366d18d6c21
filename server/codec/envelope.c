#include "codec/envelope.h"

// The first number says which parts follow.
enum {
    IS_TOMBSTONE = 1 << 0,
    HAS_TIME = 1 << 1,
    HAS_SOURCE_TIME = 1 << 2,
    HAS_EID = 1 << 3,
    HAS_KEY = 1 << 4,
    HAS_HEADERS = 1 << 5,
    HAS_ORIGIN = 1 << 6,
    HAS_LINEAGE = 1 << 7,
    HAS_WINDOW = 1 << 8,
};

static void write_bytes(buffer *out, const char *bytes, size_t length) {
    varint_write(out, length);
    buffer_append(out, bytes, length);
}

static const char *read_bytes(value_reader *from, uint32_t *length) {
    uint64_t wanted = varint_read(from);
    const char *bytes = value_take_bytes(from, wanted);
    *length = bytes != nullptr ? (uint32_t)wanted : 0;
    return bytes;
}

void envelope_pack(buffer *out, const envelope *facts) {
    unsigned parts = (facts->is_tombstone ? IS_TOMBSTONE : 0) | (facts->has_time ? HAS_TIME : 0) |
                     (facts->source_ms != 0 ? HAS_SOURCE_TIME : 0) |
                     (facts->eid != 0 ? HAS_EID : 0) | (facts->key != nullptr ? HAS_KEY : 0) |
                     (facts->headers_length > 0 ? HAS_HEADERS : 0) |
                     (facts->lineage_length > 0 ? HAS_LINEAGE : 0) |
                     (facts->has_origin ? HAS_ORIGIN : 0) | (facts->has_window ? HAS_WINDOW : 0);
    varint_write(out, parts);
    if (parts & HAS_SOURCE_TIME) varint_write_signed(out, facts->source_ms);
    if (parts & HAS_TIME) varint_write_signed(out, facts->time_ms - facts->source_ms);
    if (parts & HAS_EID) varint_write(out, facts->eid);
    if (parts & HAS_ORIGIN) {
        varint_write(out, facts->offset);
        varint_write(out, facts->line);
    }
    if (parts & HAS_WINDOW) {
        varint_write_signed(out, facts->window_start_ms - facts->time_ms);
        varint_write_signed(out, facts->window_end_ms - facts->time_ms);
    }
    if (facts->key != nullptr) write_bytes(out, facts->key, facts->key_length);
    if (parts & HAS_HEADERS) write_bytes(out, facts->headers, facts->headers_length);
    if (parts & HAS_LINEAGE) write_bytes(out, facts->lineage, facts->lineage_length);
}

void envelope_unpack(value_reader *from, envelope *out) {
    uint64_t parts = varint_read(from);
    *out = (envelope){.has_time = parts & HAS_TIME, .is_tombstone = parts & IS_TOMBSTONE};
    if (parts & HAS_SOURCE_TIME) out->source_ms = varint_read_signed(from);
    if (parts & HAS_TIME) out->time_ms = out->source_ms + varint_read_signed(from);
    if (parts & HAS_EID) out->eid = varint_read(from);
    if (parts & HAS_ORIGIN) {
        out->has_origin = true;
        out->offset = varint_read(from);
        out->line = varint_read(from);
    }
    if (parts & HAS_WINDOW) {
        out->has_window = true;
        out->window_start_ms = out->time_ms + varint_read_signed(from);
        out->window_end_ms = out->time_ms + varint_read_signed(from);
    }
    if (parts & HAS_KEY) out->key = read_bytes(from, &out->key_length);
    if (parts & HAS_HEADERS) out->headers = read_bytes(from, &out->headers_length);
    if (parts & HAS_LINEAGE) out->lineage = read_bytes(from, &out->lineage_length);
}

void headers_add(buffer *out, const header_field *field) {
    write_bytes(out, field->name, field->name_length);
    buffer_append_byte(out, (char)(field->value != nullptr));
    if (field->value != nullptr) write_bytes(out, field->value, field->value_length);
}

bool headers_next(value_reader *from, header_field *out) {
    if (from->at == from->end) return false;
    *out = (header_field){};
    out->name = read_bytes(from, &out->name_length);
    if (varint_read(from) != 0) out->value = read_bytes(from, &out->value_length);
    return !from->damaged;
}
