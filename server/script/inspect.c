#include "script/inspect.h"

#include <math.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"

enum {
    // A list with gaps, such as { e.a, e.b, e.c } with a null in it, is still an array.
    SHORT_LIST_ITEMS = 10,
    MAX_GAP_ITEMS = 1 << 20,
    INSERTION_SORT_MEMBERS = 24,
};

// What a pass over a table saw, apart from the members with string keys that it pushed.
typedef struct census {
    size_t list_items;
    size_t highest_index;
    size_t other_keys;
    lua_value document, object, array;
} census;

member *inspect_push(encoder *self, size_t count) {
    if (self->member_count + count > self->member_capacity) {
        self->members = memory_grow(self->members, &self->member_capacity,
                                    self->member_count + count, sizeof(member));
    }
    self->member_count += count;
    return &self->members[self->member_count - count];
}

static inline void push_member(encoder *self, const char *key, size_t length, lua_value value) {
    *inspect_push(self, 1) = (member){bytes_rank(key, length), key, value, (uint32_t)length};
}

static const char *spill(encoder *self, const char *key, size_t length) {
    self->spilled_keys = memory_grow(self->spilled_keys, &self->spilled_capacity,
                                     self->spilled_count + 1, sizeof(char *));
    return self->spilled_keys[self->spilled_count++] = text_copy_length(key, length);
}

static int compare_members(const void *left, const void *right) {
    const member *a = left;
    const member *b = right;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    return bytes_compare(a->key, a->key_length, b->key, b->key_length);
}

static void sort_members(member *members, size_t count) {
    if (count > INSERTION_SORT_MEMBERS) {
        qsort(members, count, sizeof *members, compare_members);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        member moved = members[i];
        size_t at = i;
        for (; at > 0 && compare_members(&members[at - 1], &moved) > 0; at--) {
            members[at] = members[at - 1];
        }
        members[at] = moved;
    }
}

// 0 unless the key can be an array's.
static size_t list_index(lua_value key) {
    double index = tag_of(key) == TAG_NUMBER ? number_of(key) : 0;
    return index >= 1 && index <= INT32_MAX && index == floor(index) ? (size_t)index : 0;
}

static void count_key(census *seen, size_t index) {
    seen->list_items += index > 0;
    seen->other_keys += index == 0;
    if (index > seen->highest_index) seen->highest_index = index;
}

static census take_census(encoder *self, const lua_table *table) {
    census seen = {.document = LUA_NIL_VALUE, .object = LUA_NIL_VALUE, .array = LUA_NIL_VALUE};
    for (uint32_t i = 0; i < table->item_count; i++) {
        if (table->items[i] != LUA_NIL_VALUE) count_key(&seen, i);
    }
    for (uint32_t i = 0; i <= table->entry_mask; i++) {
        const lua_entry *entry = &table->entries[i];
        if (entry->value == LUA_NIL_VALUE) continue;
        const lua_string *key = object_of(entry->key);
        if (tag_of(entry->key) != TAG_STRING) {
            count_key(&seen, list_index(entry->key));
        } else if (entry->key == self->document_key) {
            seen.document = entry->value;
        } else if (entry->key == self->object_key) {
            seen.object = entry->value;
        } else if (entry->key == self->array_key) {
            seen.array = entry->value;
        } else {
            push_member(self, key->text, key->length, entry->value);
        }
    }
    return seen;
}

static void push_items(encoder *self, const lua_table *table, size_t count) {
    if (count == 0) return;
    member *items = inspect_push(self, count);
    for (size_t i = 1; i <= count; i++) {
        items[i - 1] = (member){.value = i < table->item_count ? table->items[i] : LUA_NIL_VALUE};
    }
    for (uint32_t i = 0; i <= table->entry_mask; i++) {
        const lua_entry *entry = &table->entries[i];
        size_t index = entry->value == LUA_NIL_VALUE ? 0 : list_index(entry->key);
        if (index > 0) items[index - 1].value = entry->value;
    }
}

static void push_number_member(encoder *self, double key, lua_value value) {
    char text[NUMBER_TEXT_MAX];
    size_t length = number_format(text, key);
    push_member(self, spill(self, text, length), length, value);
}

static bool push_members_with_other_keys(encoder *self, const lua_table *table) {
    for (uint32_t i = 0; i < table->item_count; i++) {
        if (table->items[i] != LUA_NIL_VALUE) push_number_member(self, i, table->items[i]);
    }
    for (uint32_t i = 0; i <= table->entry_mask; i++) {
        const lua_entry *entry = &table->entries[i];
        if (entry->value == LUA_NIL_VALUE || tag_of(entry->key) == TAG_STRING) continue;
        const exact_view *exact = inspect_exact(self, entry->key);
        if (exact != nullptr) {
            push_member(self, exact->digits, (size_t)exact->length, entry->value);
        } else if (tag_of(entry->key) == TAG_NUMBER && isfinite(number_of(entry->key))) {
            push_number_member(self, number_of(entry->key), entry->value);
        } else {
            return encoder_fail(self, "it has a key that is neither a string nor a finite number");
        }
    }
    return true;
}

static bool check_keys_differ(encoder *self, const table_shape *shape) {
    const member *members = self->members + shape->first;
    for (size_t i = 0; i < shape->count; i++) {
        const member *one = &members[i];
        bool repeated = i > 0 && compare_members(one - 1, one) == 0;
        if (shape->kind == TABLE_DECODED) {
            json_document *json = &shape->source->json;
            uint32_t node = json_find(json, shape->node, one->key, one->key_length);
            repeated |= node != 0 && !(json->nodes[node].flags & NODE_REMOVED);
        }
        if (repeated) {
            return encoder_fail(self, "it has the key %.*s both as a number and as a string",
                                (int)one->key_length, one->key);
        }
    }
    return true;
}

// A record's fields come first, in their order; anything else that it holds follows, sorted.
static void rank_fields(const encoder *self, const lua_table *type, const table_shape *shape) {
    lua_value fields = table_member(type, self->fields_key);
    lua_value times = table_member(type, self->times_key);
    if (tag_of(fields) != TAG_TABLE) return;
    for (member *one = self->members + shape->first; one < self->members + self->member_count;
         one++) {
        lua_value key =
            value_of_string((const lua_string *)(one->key - offsetof(lua_string, text)));
        lua_value position = table_member(object_of(fields), key);
        one->rank = position == LUA_NIL_VALUE ? UINT64_MAX : (uint64_t)number_of(position);
        one->is_time =
            tag_of(times) == TAG_TABLE && table_member(object_of(times), key) != LUA_NIL_VALUE;
    }
}

static void find_source(const census *seen, table_shape *shape) {
    lua_value handle = seen->object != LUA_NIL_VALUE ? seen->object : seen->array;
    if (tag_of(seen->document) != TAG_TABLE || tag_of(handle) != TAG_NUMBER) return;
    shape->slots = object_of(seen->document);
    lua_value pointer = table_item(shape->slots, 0);
    if (tag_of(pointer) != TAG_CDATA) return;
    memcpy(&shape->source, ((const lua_cdata *)object_of(pointer))->contents, sizeof(document *));
    shape->node = document_node(shape->source, number_of(handle));
}

bool inspect_is_untouched(const encoder *self, const lua_table *table, table_shape *shape) {
    if (table->item_count > 0 || table->entry_mask != 1 || table->metatable != self->object_class)
        return false;
    census seen = {.document = table_member(table, self->document_key),
                   .object = table_member(table, self->object_key),
                   .array = LUA_NIL_VALUE};
    shape->node = 0;
    find_source(&seen, shape);
    return shape->node != 0 && !(shape->source->json.nodes[shape->node].flags & NODE_TOUCHED);
}

const char *inspect_untouched(const encoder *self, const lua_table *table, uint32_t *length) {
    table_shape shape;
    if (!inspect_is_untouched(self, table, &shape)) return nullptr;
    const json_node *node = &shape.source->json.nodes[shape.node];
    *length = node->end - node->start;
    return shape.source->json.text + node->start;
}

static bool is_list(const census *seen) {
    if (seen->other_keys > 0) return false;
    if (seen->document != LUA_NIL_VALUE)
        return seen->highest_index <= seen->list_items + MAX_GAP_ITEMS;
    return seen->list_items > 0 &&
           (seen->highest_index <= SHORT_LIST_ITEMS || seen->highest_index <= 2 * seen->list_items);
}

bool inspect_table(encoder *self, const lua_table *table, table_shape *shape) {
    *shape = (table_shape){.kind = TABLE_OBJECT, .first = self->member_count};
    if (!self->converted && inspect_has_method(self, table, self->to_json_key)) {
        self->result = ENCODE_NEEDS_LUA;
        return false;
    }
    census seen = take_census(self, table);
    find_source(&seen, shape);
    if (seen.object != LUA_NIL_VALUE) {
        shape->kind = TABLE_DECODED;
        if (shape->node == 0) {
            return encoder_fail(self,
                                "this object belongs to an earlier event; keep a "
                                "neap.copy(...) of it instead");
        }
    } else if (self->member_count == shape->first && is_list(&seen)) {
        shape->kind = TABLE_ARRAY;
        shape->count = seen.highest_index;
        push_items(self, table, shape->count);
        return true;
    }
    if (self->member_count > shape->first && table->metatable != nullptr) {
        rank_fields(self, table->metatable, shape);
    }
    bool has_other_keys = seen.list_items + seen.other_keys > 0;
    if (has_other_keys && !push_members_with_other_keys(self, table)) return false;
    shape->count = self->member_count - shape->first;
    if (shape->count > 1) sort_members(self->members + shape->first, shape->count);
    return !has_other_keys || check_keys_differ(self, shape);
}

static void push_other_pair(encoder *self, lua_value key, lua_value value) {
    *inspect_push(self, 1) = (member){.rank = key, .value = value};
}

void inspect_pairs(encoder *self, const lua_table *table, uint32_t item_count) {
    if (table->entry_mask == 0 && table->entries->value == LUA_NIL_VALUE &&
        table->item_count == item_count + 1 && table->items[0] == LUA_NIL_VALUE) {
        return;
    }
    table_shape shape = {.first = self->member_count};
    census seen = take_census(self, table);
    if (self->member_count > shape.first && table->metatable != nullptr) {
        rank_fields(self, table->metatable, &shape);
    }
    bool has_other_keys = seen.list_items + seen.other_keys > item_count;
    for (uint32_t i = 0; has_other_keys && i < table->item_count; i++) {
        if (table->items[i] == LUA_NIL_VALUE || (i >= 1 && i <= item_count)) continue;
        push_other_pair(self, value_of_number(i), table->items[i]);
    }
    for (uint32_t i = 0; has_other_keys && i <= table->entry_mask; i++) {
        const lua_entry *entry = &table->entries[i];
        if (entry->value == LUA_NIL_VALUE || tag_of(entry->key) == TAG_STRING) continue;
        push_other_pair(self, entry->key, entry->value);
    }
    size_t count = self->member_count - shape.first;
    if (count > 1) sort_members(self->members + shape.first, count);
}

void inspect_decoded_members(encoder *self, table_shape *shape) {
    json_document *json = &shape->source->json;
    size_t others = shape->first;
    size_t other_count = shape->count;
    size_t first = self->member_count;
    for (uint32_t at = json_first_child(json, shape->node); at != 0; at = json->nodes[at].next) {
        const json_node *node = &json->nodes[at];
        if (node->flags & NODE_REMOVED) continue;
        size_t length;
        const char *key = json_member_key(json, at, &length);
        if (node->flags & NODE_KEY_ESCAPED) key = spill(self, key, length);
        lua_value value = node->slot != 0 ? table_item(shape->slots, node->slot) : LUA_NIL_VALUE;
        bool as_text = node->slot == 0 || inspect_matches_text(self, shape->source, at, value);
        *inspect_push(self, 1) = (member){0, key, value, (uint32_t)length, as_text ? at : 0};
    }
    for (size_t i = 0; i < other_count; i++) {
        member *moved = inspect_push(self, 1);
        *moved = self->members[others + i];
    }
    shape->first = first;
    shape->count = self->member_count - first;
}

bool inspect_has_method(const encoder *self, const lua_table *table, lua_value name) {
    if (table->metatable == nullptr) return false;
    lua_value class = table_member(table->metatable, self->class_key);
    const lua_table *methods = tag_of(class) == TAG_TABLE ? object_of(class) : table->metatable;
    return tag_of(table_member(methods, name)) == TAG_FUNCTION;
}

static bool read_gave(const document *source, const char *text, size_t length) {
    return (size_t)source->length == length && memcmp(source->text, text, length) == 0;
}

bool inspect_matches_text(const encoder *self, document *source, uint32_t node, lua_value value) {
    const json_node *original = &source->json.nodes[node];
    if ((original->flags & NODE_ADDED) || original->kind >= JSON_OBJECT) return false;
    const lua_string *string = object_of(value);
    const exact_view *exact = inspect_exact(self, value);
    switch (document_read(source, node)) {
    case FOUND_STRING:
        return tag_of(value) == TAG_STRING && read_gave(source, string->text, string->length);
    case FOUND_NUMBER:
        return tag_of(value) == TAG_NUMBER && number_of(value) == source->number;
    case FOUND_DIGITS:
        return exact != nullptr && read_gave(source, exact->digits, (size_t)exact->length);
    default:
        return false; // true, false and null have one spelling
    }
}
