// Values as JSON. Whatever a script left alone is copied from the text that it was decoded from.
#include <math.h>

#include "codec/json_text.h"
#include "lib/time_text.h"
#include "script/inspect.h"

// Gathers neighbouring stretches of the source text, so that they go out in one copy.
typedef struct splice {
    buffer *out;
    const char *text;
    uint32_t from;
    uint32_t to;
} splice;

static inline void splice_flush(splice *self) {
    buffer_append(self->out, self->text + self->from, self->to - self->from);
    self->from = self->to;
}

static inline void splice_take(splice *self, uint32_t from, uint32_t to) {
    if (from != self->to) {
        splice_flush(self);
        self->from = from;
    }
    self->to = to;
}

static bool write_string(encoder *self, buffer *out, const char *text, size_t length) {
    return json_write_string(out, text, length) ||
           encoder_fail(self,
                        "its text is not UTF-8; name the input's `encoding`, or use "
                        "neap.base64 for bytes");
}

bool encode_time(encoder *self, buffer *out, double ms) {
    static const double YEAR_0_MS = -62167219200000.0;
    static const double YEAR_10000_MS = 253402300800000.0;
    if (!(ms >= YEAR_0_MS && ms < YEAR_10000_MS)) return encoder_fail(self, "%g is not a time", ms);
    time_format(out, (int64_t)floor(ms), nullptr, nullptr);
    return true;
}

static bool write_number(encoder *self, buffer *out, double number, bool is_time) {
    if (!isfinite(number)) {
        return encoder_fail(self, "JSON has no %s", isnan(number) ? "NaN" : "infinity");
    }
    if (!is_time) {
        out->length += number_format(buffer_reserve(out, NUMBER_TEXT_MAX), number);
        return true;
    }
    buffer_append_byte(out, '"');
    bool written = encode_time(self, out, number);
    buffer_append_byte(out, '"');
    return written;
}

static inline bool write_member(encoder *self, buffer *out, member one, bool first, int depth) {
    if (!first) buffer_append_byte(out, ',');
    if (!write_string(self, out, one.key, one.key_length)) return false;
    buffer_append_byte(out, ':');
    return encode_json(self, out, one.value, one.is_time, depth) ||
           encoder_blame_key(self, one.key, one.key_length);
}

static bool write_members(encoder *self, buffer *out, const table_shape *shape, bool first,
                          int depth) {
    for (size_t i = 0; i < shape->count; i++, first = false) {
        if (!write_member(self, out, self->members[shape->first + i], first, depth)) return false;
    }
    return true;
}

// Takes a value that is in the text or, if the script changed it, writes the new one.
static inline bool splice_value(encoder *self, splice *text, const table_shape *shape, uint32_t at,
                                lua_value value, int depth) {
    const json_node *node = &shape->source->json.nodes[at];
    if (inspect_matches_text(self, shape->source, at, value)) {
        splice_take(text, node->start, node->end);
        return true;
    }
    splice_flush(text);
    return encode_json(self, text->out, value, false, depth);
}

static bool blame_node(encoder *self, json_document *json, uint32_t member_node) {
    size_t length;
    const char *key = json_member_key(json, member_node, &length);
    return encoder_blame_key(self, key, length);
}

static bool splice_object(encoder *self, buffer *out, const table_shape *shape, int depth) {
    json_document *json = &shape->source->json;
    const json_node *nodes = json->nodes;
    const json_node *object = &nodes[shape->node];
    if (!(object->flags & NODE_TOUCHED) && shape->count == 0) {
        buffer_append(out, json->text + object->start, object->end - object->start);
        return true;
    }
    uint32_t at = json_first_child(json, shape->node);
    bool had_members = at != 0 && !(nodes[at].flags & NODE_ADDED);
    uint32_t last_end = had_members ? nodes[at].key - 1 : object->start + 1;
    splice text = {out, json->text, object->start, last_end};
    bool first = true;
    for (; at != 0 && !(nodes[at].flags & NODE_ADDED);
         last_end = nodes[at].end, at = nodes[at].next) {
        const json_node *node = &nodes[at];
        if (node->flags & NODE_REMOVED) continue;
        // The comma before a member goes with it, unless no member is left before it.
        splice_take(&text, first ? node->key - 1 : last_end, node->slot ? node->start : node->end);
        first = false;
        if (node->slot == 0) continue;
        lua_value value = table_item(shape->slots, node->slot);
        if (!splice_value(self, &text, shape, at, value, depth)) return blame_node(self, json, at);
    }
    if (at != 0 || shape->count > 0) splice_flush(&text);
    for (; at != 0; at = nodes[at].next) {
        if (nodes[at].flags & NODE_REMOVED) continue;
        member added = {.key = json->names.data + nodes[at].key,
                        .key_length = nodes[at].key_length,
                        .value = table_item(shape->slots, nodes[at].slot)};
        if (!write_member(self, out, added, first, depth)) return false;
        first = false;
    }
    if (!write_members(self, out, shape, first, depth)) return false;
    splice_take(&text, last_end, object->end);
    splice_flush(&text);
    return true;
}

// Items that are still what the text says keep their spelling. Those at the end are matched from
// the end, so that they do even if an item before them was inserted or removed.
static bool splice_array(encoder *self, buffer *out, const table_shape *shape, int depth) {
    json_document *json = &shape->source->json;
    const json_node *nodes = json->nodes;
    const json_node *array = &nodes[shape->node];
    uint32_t tail = array->last;
    for (size_t i = shape->count; i > 0 && tail != 0; i--, tail = nodes[tail].previous) {
        member *item = &self->members[shape->first + i - 1];
        if (inspect_matches_text(self, shape->source, tail, item->value)) item->node = tail;
    }
    uint32_t at = json_first_child(json, shape->node);
    uint32_t last_end = at != 0 ? nodes[at].start : array->start + 1;
    splice text = {out, json->text, array->start, last_end};
    for (size_t i = 0; i < shape->count; i++) {
        member item = self->members[shape->first + i];
        if (at != 0) {
            splice_take(&text, last_end, nodes[at].start);
        } else if (i > 0) {
            splice_flush(&text);
            buffer_append_byte(out, ',');
        }
        uint32_t like = item.node;
        if (like == 0 ||
            (at != 0 && at != like && inspect_matches_text(self, shape->source, at, item.value))) {
            like = at != 0 ? at : shape->node;
        }
        if (!splice_value(self, &text, shape, like, item.value, depth)) {
            return encoder_blame_item(self, i);
        }
        if (at != 0) last_end = nodes[at].end, at = nodes[at].next;
    }
    splice_take(&text, array->last != 0 ? nodes[array->last].end : array->start + 1, array->end);
    splice_flush(&text);
    return true;
}

static bool write_array(encoder *self, buffer *out, const table_shape *shape, bool is_time,
                        int depth) {
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < shape->count; i++) {
        if (i > 0) buffer_append_byte(out, ',');
        if (!encode_json(self, out, self->members[shape->first + i].value, is_time, depth)) {
            return encoder_blame_item(self, i);
        }
    }
    buffer_append_byte(out, ']');
    return true;
}

static bool write_table(encoder *self, buffer *out, const lua_table *table, bool is_time,
                        int depth) {
    if (!encoder_check_descent(self, out, ++depth)) return false;
    uint32_t length;
    const char *text = inspect_untouched(self, table, &length);
    if (text != nullptr) {
        buffer_append(out, text, length);
        return true;
    }
    table_shape shape;
    if (!inspect_table(self, table, &shape)) return false;
    bool written;
    if (shape.kind == TABLE_DECODED) {
        if (self->leaves_out) shape.count = 0;
        written = splice_object(self, out, &shape, depth);
    } else if (shape.kind == TABLE_OBJECT) {
        buffer_append_byte(out, '{');
        written = write_members(self, out, &shape, true, depth);
        buffer_append_byte(out, '}');
    } else if (shape.node != 0 && !is_time) {
        written = splice_array(self, out, &shape, depth);
    } else {
        written = write_array(self, out, &shape, is_time, depth);
    }
    self->member_count = shape.first;
    return written;
}

static bool write_other(encoder *self, buffer *out, lua_value value) {
    const exact_view *exact = inspect_exact(self, value);
    if (exact != nullptr) {
        buffer_append(out, exact->digits, (size_t)exact->length);
    } else if (tag_of(value) == TAG_TRUE || tag_of(value) == TAG_FALSE) {
        buffer_append_text(out, tag_of(value) == TAG_TRUE ? "true" : "false");
    } else if (value == LUA_NIL_VALUE || value == self->null || value == self->tombstone) {
        buffer_append_text(out, "null");
    } else {
        return encoder_refuse(self, value);
    }
    return true;
}

bool encode_json(encoder *self, buffer *out, lua_value value, bool is_time, int depth) {
    if (self->leaves_out && depth == 1 && !survives_json(self, value, depth)) value = self->null;
    lua_tag tag = tag_of(value);
    if (tag == TAG_STRING) {
        const lua_string *string = object_of(value);
        if (!self->takes_bytes || depth != 1)
            return write_string(self, out, string->text, string->length);
        json_write_bytes(out, string->text, string->length);
        return true;
    }
    if (tag == TAG_NUMBER) return write_number(self, out, number_of(value), is_time);
    if (tag == TAG_TABLE) return write_table(self, out, object_of(value), is_time, depth);
    return write_other(self, out, value);
}
