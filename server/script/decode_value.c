#include "script/decode_value.h"

#include <math.h>

void value_open_row(value_reader *reader, const char *bytes, size_t length, row_header *out) {
    *reader = (value_reader){bytes, bytes + length};
    out->version = (int32_t)varint_read(reader);
    out->lineage_length = 0;
    if (out->version == ROW_HAS_LINEAGE) {
        uint64_t lineage_length = varint_read(reader);
        out->lineage = value_take_bytes(reader, lineage_length);
        out->lineage_length = reader->damaged ? 0 : (uint32_t)lineage_length;
        out->version = (int32_t)varint_read(reader);
    }
    out->time = (double)varint_read_signed(reader);
    out->stamp = (double)varint_read_signed(reader);
}

static int read_text(value_reader *from, document *into, found kind) {
    uint64_t length = varint_read(from);
    into->text = value_take_bytes(from, length);
    into->length = (int32_t)length;
    return into->text != nullptr ? (int)kind : FOUND_DAMAGE;
}

static int read_json(value_reader *from, document *into, json_scanner *scanner) {
    uint32_t length;
    const char *bytes = value_take_bytes(from, sizeof length);
    if (bytes == nullptr) return FOUND_DAMAGE;
    memcpy(&length, bytes, sizeof length);
    bytes = value_take_bytes(from, length);
    error ignored;
    found kind =
        bytes != nullptr ? document_decode(into, scanner, bytes, length, &ignored) : FOUND_NOTHING;
    return kind != FOUND_NOTHING ? (int)kind : FOUND_DAMAGE;
}

// Each thing takes a byte at least, which keeps a damaged count from asking for all memory.
static int read_counts(value_reader *from, document *into, int kind) {
    uint64_t items = kind == FOUND_PATCHED ? 0 : varint_read(from);
    uint64_t pairs = varint_read(from);
    uint64_t left = (uint64_t)(from->end - from->at);
    into->length = (int32_t)items;
    into->key_length = (int32_t)pairs;
    return from->damaged || items > left || pairs > left ? FOUND_DAMAGE : kind;
}

int value_next(value_reader *from, document *into, json_scanner *scanner) {
    static const int KINDS[] = {
        [VALUE_NULL] = FOUND_NULL,          [VALUE_FALSE] = FOUND_FALSE,
        [VALUE_TRUE] = FOUND_TRUE,          [VALUE_TOMBSTONE] = FOUND_TOMBSTONE,
        [VALUE_PATCHED] = FOUND_PATCHED,    [VALUE_TABLE] = FOUND_TABLE,
        [VALUE_ARRAY] = FOUND_MARKED_ARRAY, [VALUE_RECORD] = FOUND_RECORD,
        [VALUE_TIME] = FOUND_TIME,
    };
    const char *bytes = value_take_bytes(from, 1);
    unsigned tag = bytes != nullptr ? (unsigned char)*bytes : VALUE_TIME + 1;
    switch (tag) {
    case VALUE_INTEGER:
        into->number = (double)varint_read_signed(from);
        return from->damaged ? FOUND_DAMAGE : FOUND_NUMBER;
    case VALUE_DOUBLE:
        bytes = value_take_bytes(from, sizeof into->number);
        if (bytes == nullptr) return FOUND_DAMAGE;
        memcpy(&into->number, bytes, sizeof into->number);
        // LuaJIT takes most NaNs for its own tagged values.
        if (isnan(into->number)) into->number = -__builtin_nan("");
        return FOUND_NUMBER;
    case VALUE_STRING:
        return read_text(from, into, FOUND_STRING);
    case VALUE_DIGITS:
        return read_text(from, into, FOUND_DIGITS);
    case VALUE_JSON:
        return read_json(from, into, scanner);
    case VALUE_PATCHED:
    case VALUE_TABLE:
    case VALUE_ARRAY:
    case VALUE_RECORD:
        return read_counts(from, into, KINDS[tag]);
    default:
        return tag <= VALUE_TIME ? KINDS[tag] : FOUND_DAMAGE;
    }
}
