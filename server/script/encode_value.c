// Values in the encoding of state and messages (state/value_format.h).
#include <math.h>

#include "script/inspect.h"
#include "state/value_format.h"

static const double PLAIN_INTEGER_LIMIT = 1e14;
static_assert(PLAIN_INTEGER_DIGITS == 14, "the limit is the first integer with more digits");

static void write_tag(buffer *out, value_tag tag) {
    buffer_append_byte(out, (char)tag);
}

static void write_text(buffer *out, value_tag tag, const char *text, size_t length) {
    write_tag(out, tag);
    varint_write(out, length);
    buffer_append(out, text, length);
}

static void write_number(buffer *out, double number) {
    if (fabs(number) <= 0x1p53 && number == (double)(int64_t)number &&
        !(number == 0 && signbit(number))) {
        write_tag(out, VALUE_INTEGER);
        varint_write_signed(out, (int64_t)number);
    } else {
        write_tag(out, VALUE_DOUBLE);
        buffer_append(out, &number, sizeof number);
    }
}

static bool has_class(const encoder *self, const lua_table *table, const table_shape *shape) {
    if (table->metatable == nullptr) return false;
    return shape->kind != TABLE_DECODED ||
           table_member(table->metatable, self->class_key) != LUA_NIL_VALUE;
}

static bool members_survive_json(encoder *self, const table_shape *shape, int depth) {
    const json_document *json = &shape->source->json;
    if (!(json->nodes[shape->node].flags & NODE_TOUCHED)) return true;
    for (uint32_t at = json_first_child(json, shape->node); at != 0; at = json->nodes[at].next) {
        const json_node *node = &json->nodes[at];
        if (node->slot == 0 || (node->flags & NODE_REMOVED)) continue;
        if (!survives_json(self, table_item(shape->slots, node->slot), depth)) return false;
    }
    return true;
}

static bool table_survives_json(encoder *self, const lua_table *table, int depth) {
    if (depth > JSON_MAX_DEPTH || table_member(table, self->document_key) == LUA_NIL_VALUE)
        return false;
    table_shape shape;
    bool survives =
        inspect_table(self, table, &shape) && shape.node != 0 && !has_class(self, table, &shape);
    if (survives && shape.kind == TABLE_ARRAY) {
        for (size_t i = 0; survives && i < shape.count; i++) {
            survives = survives_json(self, self->members[shape.first + i].value, depth);
        }
    } else {
        survives = survives && shape.kind == TABLE_DECODED && shape.count == 0 &&
                   members_survive_json(self, &shape, depth);
    }
    self->member_count = shape.first;
    self->result = ENCODE_DONE;
    return survives;
}

bool survives_json(encoder *self, lua_value value, int depth) {
    const lua_string *string = object_of(value);
    switch (tag_of(value)) {
    case TAG_STRING:
        return utf8_is_valid(string->text, string->length);
    case TAG_NUMBER:
        return fabs(number_of(value)) < PLAIN_INTEGER_LIMIT;
    case TAG_TABLE:
        return table_survives_json(self, object_of(value), depth + 1);
    case TAG_TRUE:
    case TAG_FALSE:
        return true;
    default:
        return value == self->null || inspect_exact(self, value) != nullptr;
    }
}

// With `leave_out`, members that JSON would not give back as they are become null.
static bool write_json(encoder *self, buffer *out, lua_value value, bool leave_out) {
    write_tag(out, VALUE_JSON);
    size_t start = out->length;
    uint32_t length = 0;
    buffer_append(out, &length, sizeof length);
    self->leaves_out = leave_out;
    bool written = encode_json(self, out, value, false, 0);
    self->leaves_out = false;
    length = (uint32_t)(out->length - start - sizeof length);
    memcpy(out->data + start, &length, sizeof length);
    return written;
}

static bool write_pairs(encoder *self, buffer *out, size_t first, size_t count, int depth) {
    for (size_t i = first; i < first + count; i++) {
        member pair = self->members[i];
        if (pair.key != nullptr) {
            write_text(out, VALUE_STRING, pair.key, pair.key_length);
        } else if (tag_of(pair.rank) == TAG_TABLE) {
            return encoder_fail(self, "it has a table as a key");
        } else if (!encode_value(self, out, pair.rank, depth)) {
            return false;
        }
        if (pair.is_time) write_tag(out, VALUE_TIME);
        if (encode_value(self, out, pair.value, depth)) continue;
        return pair.key != nullptr && encoder_blame_key(self, pair.key, pair.key_length);
    }
    self->member_count = first;
    return true;
}

static bool refuse_class(encoder *self) {
    return encoder_fail(self,
                        "a table with a metatable cannot cross a key or enter state, since its "
                        "methods would be lost; declare its type with neap.record");
}

static bool write_patched(encoder *self, buffer *out, lua_value value, int depth) {
    const lua_table *table = object_of(value);
    table_shape shape;
    if (!inspect_table(self, table, &shape)) return false;
    if (has_class(self, table, &shape) && !self->drops_classes) return refuse_class(self);
    size_t first = shape.first;
    shape.count = 0;
    self->member_count = first;
    inspect_decoded_members(self, &shape);
    size_t kept = first;
    for (size_t i = first; i < first + shape.count; i++) {
        member one = self->members[i];
        if (one.node == 0 && !survives_json(self, one.value, 1)) self->members[kept++] = one;
    }
    self->member_count = kept;
    inspect_pairs(self, table, 0);
    size_t count = self->member_count - first;
    write_tag(out, VALUE_PATCHED);
    varint_write(out, count);
    return write_json(self, out, value, true) && write_pairs(self, out, first, count, depth);
}

static bool write_plain(encoder *self, buffer *out, const lua_table *table, bool is_marked,
                        int depth) {
    lua_value name =
        table->metatable ? table_member(table->metatable, self->name_key) : LUA_NIL_VALUE;
    bool is_record = table->metatable != nullptr && tag_of(name) == TAG_STRING;
    if (table->metatable != nullptr && !is_record && !self->drops_classes)
        return refuse_class(self);
    uint32_t item_count = 0;
    while (item_count + 1 < table->item_count && table->items[item_count + 1] != LUA_NIL_VALUE)
        item_count++;
    size_t first = self->member_count;
    inspect_pairs(self, table, item_count);
    size_t count = self->member_count - first;
    write_tag(out, is_record ? VALUE_RECORD : is_marked ? VALUE_ARRAY : VALUE_TABLE);
    varint_write(out, item_count);
    varint_write(out, count);
    if (is_record) encode_value(self, out, name, depth);
    for (uint32_t i = 1; i <= item_count; i++) {
        if (!encode_value(self, out, table->items[i], depth))
            return encoder_blame_item(self, i - 1);
    }
    return write_pairs(self, out, first, count, depth);
}

static bool write_table(encoder *self, buffer *out, lua_value value, int depth) {
    const lua_table *table = object_of(value);
    if (!encoder_check_descent(self, out, ++depth)) return false;
    uint32_t length;
    const char *text = inspect_untouched(self, table, &length);
    if (text != nullptr) {
        write_tag(out, VALUE_JSON);
        buffer_append(out, &length, sizeof length);
        buffer_append(out, text, length);
        return true;
    }
    if (table_member(table, self->document_key) == LUA_NIL_VALUE) {
        return write_plain(self, out, table, false, depth);
    }
    if (survives_json(self, value, 0)) return write_json(self, out, value, false);
    if (table_member(table, self->object_key) != LUA_NIL_VALUE)
        return write_patched(self, out, value, depth);
    return write_plain(self, out, table, true, depth);
}

bool encode_value(encoder *self, buffer *out, lua_value value, int depth) {
    lua_tag tag = tag_of(value);
    const lua_string *string = object_of(value);
    const exact_view *exact = inspect_exact(self, value);
    if (tag == TAG_TABLE) return write_table(self, out, value, depth);
    if (tag == TAG_NUMBER) {
        write_number(out, number_of(value));
    } else if (tag == TAG_STRING) {
        write_text(out, VALUE_STRING, string->text, string->length);
    } else if (exact != nullptr) {
        write_text(out, VALUE_DIGITS, exact->digits, (size_t)exact->length);
    } else if (tag == TAG_TRUE || tag == TAG_FALSE) {
        write_tag(out, tag == TAG_TRUE ? VALUE_TRUE : VALUE_FALSE);
    } else if (value == self->null || value == self->tombstone) {
        write_tag(out, value == self->null ? VALUE_NULL : VALUE_TOMBSTONE);
    } else {
        return encoder_refuse(self, value);
    }
    return true;
}

encode_result encoder_write_value(encoder *self, buffer *out) {
    encode_value(self, out, encoder_begin(self, out, true), 0);
    return self->result;
}
