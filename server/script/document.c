#include "script/document.h"

#include <stdlib.h>

#include "base/memory.h"
#include "codec/json_text.h"
#include "script/guard.h"

document *document_new(void) {
    return memory_apart(1, sizeof(document));
}

void document_free(document *self) {
    guard_charge(-self->charged_bytes);
    json_document_free(&self->json);
    buffer_free(&self->scratch);
    free(self->copied_slots);
    free(self);
}

void document_clear(document *self) {
    self->base += self->json.count;
    self->slot_count = 0;
    self->cursor_object = self->unparsed.node = 0;
    self->unparsed.text = nullptr;
    json_document_clear(&self->json);
}

double document_charge(document *self) {
    double before = self->charged_bytes;
    self->charged_bytes = (double)(sizeof *self + self->json.own_text.capacity +
                                   self->json.capacity * sizeof(json_node));
    guard_charge(self->charged_bytes - before);
    return self->charged_bytes;
}

found document_decode(document *self, json_scanner *scanner, const char *text, size_t length,
                      error *err) {
    json_document *json = &self->json;
    if (text == self->unparsed.text && self->unparsed.node == 0) {
        excerpt_open(&self->unparsed, json);
        self->handle = (double)(self->base + self->unparsed.node);
        return FOUND_OBJECT;
    }
    if (length > INT32_MAX / 2) {
        error_set(err, "the JSON text is longer than 1 GiB");
        return FOUND_NOTHING;
    }
    uint32_t root = json_parse_copy(json, scanner, text, length, err);
    return root != 0 ? document_read(self, root) : FOUND_NOTHING;
}

static found read_integer(document *self, const char *text, int32_t length) {
    bool negative = *text == '-';
    if (length - negative > PLAIN_INTEGER_DIGITS) {
        self->text = text;
        self->length = length;
        return FOUND_DIGITS;
    }
    int64_t size = 0;
    for (int32_t at = negative; at < length; at++) size = size * 10 + (text[at] - '0');
    self->number = negative ? -(double)size : (double)size;
    return FOUND_NUMBER;
}

static found read_string(document *self, const json_node *node, const char *text) {
    self->text = text + 1;
    self->length = (int32_t)(node->end - node->start - 2);
    if (node->flags & NODE_TEXT_ESCAPED) {
        self->scratch.length = 0;
        json_unescape(&self->scratch, self->text, (size_t)self->length);
        self->text = self->scratch.data;
        self->length = (int32_t)self->scratch.length;
    }
    return FOUND_STRING;
}

static inline found read_plain(document *self, const json_node *node, const char *text) {
    switch ((json_kind)node->kind) {
    case JSON_STRING:
        return read_string(self, node, text);
    case JSON_INTEGER:
        return read_integer(self, text, (int32_t)(node->end - node->start));
    case JSON_FLOAT:
        self->number = number_parse(text, node->end - node->start);
        return FOUND_NUMBER;
    case JSON_TRUE:
        return FOUND_TRUE;
    case JSON_FALSE:
        return FOUND_FALSE;
    default:
        return FOUND_NULL;
    }
}

static inline found read_node(document *self, uint32_t index) {
    const json_node *nodes = self->json.nodes;
    const json_node *node = &nodes[index];
    if (node->kind < JSON_OBJECT) return read_plain(self, node, self->json.text + node->start);
    self->handle = (double)(self->base + index);
    if (node->kind == JSON_OBJECT) return FOUND_OBJECT;
    self->length = 0;
    for (uint32_t item = node->last; item != 0; item = nodes[item].previous) self->length++;
    return FOUND_ARRAY;
}

found document_read(document *self, uint32_t node) {
    return read_node(self, node);
}

static int32_t give_slot(document *self, uint32_t object, uint32_t member) {
    self->json.nodes[object].flags |= NODE_TOUCHED;
    self->json.nodes[member].slot = (uint32_t)++self->slot_count;
    return self->slot_count;
}

// A container gets a slot when first reached, so that each read gives the same table.
static inline found read_member(document *self, uint32_t object, uint32_t member) {
    const json_node *node = &self->json.nodes[member];
    if (node->slot != 0) {
        self->slot = (int32_t)node->slot;
        return FOUND_SLOT;
    }
    if (node->kind >= JSON_OBJECT) self->slot = give_slot(self, object, member);
    return read_node(self, member);
}

static inline uint32_t find_live(document *self, uint32_t object, const char *key, size_t length) {
    uint32_t member = json_find(&self->json, object, key, length);
    return member != 0 && !(self->json.nodes[member].flags & NODE_REMOVED) ? member : 0;
}

found document_get(document *self, double object, const char *key, size_t length) {
    unparsed_object *unparsed = &self->unparsed;
    if (unparsed->node != 0 && (int64_t)object - self->base == unparsed->node) {
        json_node told;
        if (excerpt_find(unparsed, key, length, &told)) {
            return told.end != 0 ? read_plain(self, &told, unparsed->members + told.start)
                                 : FOUND_NOTHING;
        }
        excerpt_parse(unparsed, &self->json, key, length);
    }
    uint32_t node = document_node(self, object);
    if (node == 0) return FOUND_STALE;
    uint32_t member = find_live(self, node, key, length);
    return member != 0 ? read_member(self, node, member) : FOUND_NOTHING;
}

static uint32_t member_after(document *self, uint32_t object, const char *key, size_t length) {
    json_document *json = &self->json;
    if (key == nullptr) return json_first_child(json, object);
    if (self->cursor_object == object) {
        size_t last_length;
        const char *last = json_member_key(json, self->cursor, &last_length);
        if (last_length == length && memcmp(last, key, length) == 0) {
            return json->nodes[self->cursor].next;
        }
    }
    uint32_t member = json_find(json, object, key, length);
    return member != 0 ? json->nodes[member].next : 0;
}

found document_next(document *self, double object, const char *key, size_t length) {
    json_document *json = &self->json;
    uint32_t node = document_node(self, object);
    if (node == 0) return FOUND_STALE;
    uint32_t member = member_after(self, node, key, length);
    while (member != 0 && !json_member_is_live(json, node, member))
        member = json->nodes[member].next;
    if (member == 0) return FOUND_NOTHING;
    self->cursor = member;
    self->cursor_object = node;
    size_t key_length;
    self->key = json_member_key(json, member, &key_length);
    self->key_length = (int32_t)key_length;
    return read_member(self, node, member);
}

found document_item(document *self, double item, double *next) {
    uint32_t node = document_node(self, item);
    *next = (double)(self->base + self->json.nodes[node].next);
    return read_node(self, node);
}

int32_t document_set(document *self, double object, const char *key, size_t length) {
    uint32_t node = document_node(self, object);
    if (node == 0) return 0;
    uint32_t member = find_live(self, node, key, length);
    if (member == 0) {
        member = json_add_member(&self->json, node, key, length);
        self->cursor_object = 0;
    } else {
        json_remove_repeats(&self->json, node, member);
    }
    uint32_t slot = self->json.nodes[member].slot;
    return slot != 0 ? (int32_t)slot : give_slot(self, node, member);
}

bool document_remove(document *self, double object, const char *key, size_t length) {
    uint32_t node = document_node(self, object);
    if (node == 0) return false;
    uint32_t member = find_live(self, node, key, length);
    if (member != 0) {
        json_remove_repeats(&self->json, node, member);
        self->json.nodes[node].flags |= NODE_TOUCHED;
        self->json.nodes[member].flags |= NODE_REMOVED;
    }
    return true;
}

double document_copy(document *self, document *from, double container) {
    uint32_t original = document_node(from, container);
    if (original == 0) return 0;
    json_document *json = &self->json;
    bool is_array = from->json.nodes[original].kind == JSON_ARRAY;
    uint32_t copy = json_clone(json, &from->json, original, is_array);
    if (!(json->nodes[copy].flags & NODE_TOUCHED)) return (double)(self->base + copy);
    for (uint32_t at = json_first_child(json, copy); at != 0; at = json->nodes[at].next) {
        uint32_t old_slot = json->nodes[at].slot;
        json->nodes[at].slot = 0;
        if (old_slot == 0 || (json->nodes[at].flags & NODE_REMOVED)) continue;
        size_t slot = (size_t)give_slot(self, copy, at);
        self->copied_slots =
            memory_grow(self->copied_slots, &self->copied_capacity, slot + 1, sizeof(uint32_t));
        self->copied_slots[slot] = old_slot;
    }
    return (double)(self->base + copy);
}
