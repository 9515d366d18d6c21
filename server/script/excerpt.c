#include "script/excerpt.h"

#include "base/bytes.h"
#include "base/varint.h"

enum { MAX_VALUE_BYTES = 255, MAX_WASTE = 256, WASTE_PER_PARSE = 2 };

typedef struct member_head {
    uint8_t name_length;
    uint8_t value_length; // 0 if the object has no such member
    uint8_t kind;
    uint8_t flags;
} member_head;

static bool fits(const json_node *member) {
    return member->kind < JSON_OBJECT && member->end - member->start <= MAX_VALUE_BYTES;
}

void excerpt_write(buffer *out, const excerpt_habit *habit, json_document *json, uint32_t object) {
    uint32_t length = json->nodes[object].end - json->nodes[object].start;
    if (habit->waste >= MAX_WASTE) return;
    varint_write(out, json->count < length ? json->count : length);
    for (const struct excerpt_name *name = habit->names; name < habit->names + habit->count;
         name++) {
        uint32_t member = json_find(json, object, name->text, name->length);
        json_node found = member != 0 ? json->nodes[member] : (json_node){};
        if (!fits(&found)) continue;
        member_head head = {name->length, (uint8_t)(found.end - found.start), found.kind,
                            found.flags};
        buffer_append(out, &head, sizeof head);
        buffer_append(out, name->text, name->length);
        buffer_append(out, json->text + found.start, head.value_length);
    }
}

void excerpt_open(unparsed_object *self, json_document *json) {
    value_reader from = {self->members, self->members_end};
    uint32_t most_nodes = (uint32_t)varint_read(&from);
    self->members = from.at;
    // json_parse asks for room by the tokens, of which a node has up to four.
    json_document_reserve(json, 4 * (size_t)most_nodes + 2);
    self->node = json->count;
    json->count += most_nodes;
    buffer_reserve(&json->own_text, self->length);
    json->text = json->own_text.data;
    self->text_start = (uint32_t)json->own_text.length;
    json->own_text.length += self->length;
    self->habit->waste -= self->habit->waste > 0;
}

bool excerpt_find(const unparsed_object *self, const char *key, size_t length, json_node *out) {
    member_head head;
    for (const char *at = self->members; at < self->members_end;
         at += head.name_length + head.value_length) {
        memcpy(&head, at, sizeof head);
        at += sizeof head;
        if (head.name_length != length || !bytes_equal(at, key, length)) continue;
        uint32_t start = (uint32_t)(at + length - self->members);
        *out = (json_node){.start = start,
                           .end = head.value_length > 0 ? start + head.value_length : 0,
                           .kind = head.kind,
                           .flags = head.flags};
        return true;
    }
    return false;
}

// Returns whether excerpts will have the member.
static bool learn(excerpt_habit *habit, const char *key, size_t length) {
    struct excerpt_name *name = habit->names;
    for (; name < habit->names + habit->count; name++) {
        if (name->length == length && bytes_equal(name->text, key, length)) return true;
    }
    if (habit->count == MAX_EXCERPT_MEMBERS || length > MAX_EXCERPT_NAME_BYTES) return false;
    name->length = (uint8_t)length;
    memcpy(name->text, key, length);
    habit->count++;
    return true;
}

void excerpt_parse(unparsed_object *self, json_document *json, const char *key, size_t length) {
    uint32_t count = json->count;
    error ignored;
    memcpy(json->own_text.data + self->text_start, self->text, self->length);
    json->count = self->node;
    // The sender has parsed the same bytes.
    json_parse(json, self->scanner, self->text_start, self->length, &ignored);
    json->count = count;
    excerpt_habit *habit = self->habit;
    uint32_t member = key != nullptr ? json_find(json, self->node, key, length) : 0;
    // That is no waste, since this message was written before the member was known.
    bool is_learnt =
        key != nullptr && (member == 0 || fits(&json->nodes[member])) && learn(habit, key, length);
    if (!is_learnt && habit->waste < MAX_WASTE) habit->waste += WASTE_PER_PARSE;
    *self = (unparsed_object){};
}
