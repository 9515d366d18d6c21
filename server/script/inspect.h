// What encoders need to know of a script's values. Private to server/script.
#pragma once

#include "base/error.h"
#include "script/document.h"
#include "script/encoder.h"
#include "script/lua_view.h"

// The contents of an exact integer (see lua/neap/exact.lua).
typedef struct exact_view {
    double nearest;
    int32_t length;
    char digits[];
} exact_view;

// A member of an object or an item of an array.
typedef struct member {
    uint64_t rank; // orders members, before their keys do
    const char *key;
    lua_value value;
    uint32_t key_length;
    uint32_t node : 31; // if not 0, this node of the table's document stands for `value`
    uint32_t is_time : 1;
} member;

struct encoder {
    const lua_table *anchor;
    lua_value null, tombstone;
    lua_value document_key, object_key, array_key, class_key, fields_key, times_key, name_key;
    lua_value to_json_key, to_bytes_key;
    uint16_t exact_type;
    const lua_table *object_class; // the metatable of decoded objects

    member *members; // a stack: nested tables push theirs, which may move it
    size_t member_count, member_capacity;
    char **spilled_keys; // keys that had to be written out, freed at the next value
    size_t spilled_count, spilled_capacity;
    buffer scratch;

    bool converted;
    bool drops_classes; // the encoding of state takes any table, without its methods
    bool leaves_out;    // of the outermost object, what does not survive JSON
    size_t length_limit;
    bool takes_bytes; // in the strings of the outermost table
    encode_result result;
    error problem;
    buffer path; // to the member that has the problem, built from the inside out
};

typedef enum table_kind { TABLE_OBJECT, TABLE_ARRAY, TABLE_DECODED } table_kind;

typedef struct table_shape {
    table_kind kind;
    size_t first; // its members, in order, on the stack; for TABLE_DECODED only those not in `node`
    size_t count;
    document *source; // where a decoded object or array came from, while that is still there
    const lua_table *slots;
    uint32_t node;
} table_shape;

// The text of a decoded object that the script has only read scalars from; otherwise NULL.
const char *inspect_untouched(const encoder *self, const lua_table *table, uint32_t *length);
// For such an object, it sets the shape's `source` and `node`.
bool inspect_is_untouched(const encoder *self, const lua_table *table, table_shape *shape);

// Starts on the anchored value, which will be appended to `out`.
lua_value encoder_begin(encoder *self, const buffer *out, bool converted);
bool encoder_fail(encoder *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Each fails the value if it is past a limit, or always.
bool encoder_check_descent(encoder *self, const buffer *out, int depth);
bool encoder_check_outlet(encoder *self, const buffer *out);
bool encoder_refuse(encoder *self, lua_value value);
// Each adds a step to the path of a problem on the way out, and returns false.
bool encoder_blame_key(encoder *self, const char *key, size_t length);
bool encoder_blame_item(encoder *self, size_t index);

// Returns room for more members on the stack.
member *inspect_push(encoder *self, size_t count);
// Pushes the table's members. The caller pops them by setting `member_count` to `first`.
bool inspect_table(encoder *self, const lua_table *table, table_shape *shape);
// Also pushes a decoded object's own members, so that all of them are there in order.
void inspect_decoded_members(encoder *self, table_shape *shape);
// Pushes all that the table itself holds but its first items, in a fixed order. Where a key is no
// string, `key` is NULL and `rank` is the key.
void inspect_pairs(encoder *self, const lua_table *table, uint32_t item_count);
// Whether the table's class defines the method.
bool inspect_has_method(const encoder *self, const lua_table *table, lua_value name);
// Whether the value is what the node's text says, so that the text can stand for it.
bool inspect_matches_text(const encoder *self, document *source, uint32_t node, lua_value value);

static inline const exact_view *inspect_exact(const encoder *self, lua_value value) {
    const lua_cdata *cdata = object_of(value);
    bool is_exact = tag_of(value) == TAG_CDATA && cdata->type == self->exact_type;
    return is_exact ? (const exact_view *)cdata->contents : nullptr;
}

// Appends one value in the encoding of state.
bool encode_value(encoder *self, buffer *out, lua_value value, int depth);
// Whether the value, written as JSON and decoded, would be to a script just what it is now.
bool survives_json(encoder *self, lua_value value, int depth);
// Appends one value as JSON, or as RFC 3339 text if it is a number and `is_time`.
bool encode_json(encoder *self, buffer *out, lua_value value, bool is_time, int depth);
// Appends RFC 3339 text, without quotes.
bool encode_time(encoder *self, buffer *out, double ms);
