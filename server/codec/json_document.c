#include "codec/json_document.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "codec/json_text.h"

enum {
    KEEP_NODES = 128 * 1024,
    KEEP_BYTES = 4 * 1024 * 1024,
    // An index costs about as much as a few searches of the whole object.
    LONG_SEARCH_MEMBERS = 32,
    LONG_SEARCHES_BEFORE_INDEX = 6,
};

void json_document_clear(json_document *self) {
    if (self->capacity > KEEP_NODES || self->own_text.capacity > KEEP_BYTES) {
        json_document_free(self);
    }
    if (self->index != nullptr) {
        free(self->index);
        self->index = nullptr;
        self->index_capacity = self->index_count = 0;
    }
    self->count = 0;
    self->own_text.length = 0;
    self->names.length = 0;
}

void json_document_free(json_document *self) {
    free(self->nodes);
    free(self->index);
    buffer_free(&self->own_text);
    buffer_free(&self->names);
    buffer_free(&self->key_scratch);
    *self = (json_document){};
}

void json_document_reserve(json_document *self, size_t extra) {
    if (self->count == 0) self->count = 1;
    if (self->count + extra <= self->capacity) return;
    self->nodes = memory_grow(self->nodes, &self->capacity, self->count + extra, sizeof(json_node));
}

const char *json_member_key(json_document *self, uint32_t member, size_t *length) {
    const json_node *node = &self->nodes[member];
    *length = node->key_length;
    if (node->flags & NODE_ADDED) return self->names.data + node->key;
    if (!(node->flags & NODE_KEY_ESCAPED)) return self->text + node->key;
    self->key_scratch.length = 0;
    json_unescape(&self->key_scratch, self->text + node->key, node->key_length);
    *length = self->key_scratch.length;
    return self->key_scratch.data;
}

// A key to look for. Most are told apart, or matched in full, by one comparison of words.
typedef struct wanted_key {
    const char *text;
    size_t length;
    uint64_t word;
    uint64_t mask;
} wanted_key;

static inline wanted_key want(const char *key, size_t length) {
    uint64_t mask = length < sizeof mask ? ((uint64_t)1 << (8 * length)) - 1 : UINT64_MAX;
    return (wanted_key){key, length, bytes_word(key, length), mask};
}

static bool has_unusual_key(json_document *self, uint32_t member, const char *key, size_t length) {
    size_t own_length;
    const char *own = json_member_key(self, member, &own_length);
    return bytes_compare(own, own_length, key, length) == 0;
}

static inline bool has_key(json_document *self, uint32_t member, wanted_key key) {
    const json_node *node = &self->nodes[member];
    if (__builtin_expect(node->flags & (NODE_ADDED | NODE_KEY_ESCAPED), 0)) {
        return has_unusual_key(self, member, key.text, key.length);
    }
    const char *own = self->text + node->key;
    uint64_t word;
    memcpy(&word, own, sizeof word);
    return (word & key.mask) == key.word && node->key_length == key.length &&
           (key.length <= sizeof word || memcmp(own, key.text, key.length) == 0);
}

// Comparing uses the scratch space, so a key that lives there is moved to `spare` first.
static const char *steady_key(json_document *self, uint32_t member, size_t *length, buffer *spare) {
    const char *key = json_member_key(self, member, length);
    if (!(self->nodes[member].flags & NODE_KEY_ESCAPED)) return key;
    buffer_append(spare, key, *length);
    return spare->data;
}

static json_index_entry *index_place(json_document *self, uint32_t object, const char *key,
                                     size_t length) {
    uint32_t mask = self->index_capacity - 1;
    for (uint32_t at = (uint32_t)XXH3_64bits_withSeed(key, length, object);; at++) {
        json_index_entry *entry = &self->index[at & mask];
        if (entry->object == 0) return entry;
        if (entry->object == object && has_key(self, entry->member, want(key, length)))
            return entry;
    }
}

static void index_put(json_document *self, uint32_t object, uint32_t member) {
    buffer spare = {};
    size_t length;
    const char *key = steady_key(self, member, &length, &spare);
    json_index_entry *entry = index_place(self, object, key, length);
    if (entry->object == 0) {
        self->index_count++;
    } else if (!(self->nodes[entry->member].flags & NODE_REMOVED)) {
        self->nodes[object].flags |= NODE_REPEATS;
    }
    *entry = (json_index_entry){object, member};
    buffer_free(&spare);
}

static void index_add(json_document *self, uint32_t object, uint32_t member) {
    if (self->index_count >= self->index_capacity / 2) {
        json_index_entry *old = self->index;
        uint32_t old_capacity = self->index_capacity;
        self->index_capacity = old_capacity == 0 ? 1024 : old_capacity * 4;
        self->index = memory_zeroed(self->index_capacity, sizeof *old);
        self->index_count = 0;
        for (uint32_t i = 0; i < old_capacity; i++) {
            if (old[i].object != 0) index_put(self, old[i].object, old[i].member);
        }
        free(old);
    }
    index_put(self, object, member);
}

static void note_long_search(json_document *self, uint32_t object) {
    if (self->nodes[object].flags & NODE_INDEXED) return;
    if (++self->nodes[object].long_searches < LONG_SEARCHES_BEFORE_INDEX) return;
    self->nodes[object].flags |= NODE_INDEXED;
    for (uint32_t at = json_first_child(self, object); at != 0; at = self->nodes[at].next) {
        index_add(self, object, at);
    }
}

// Searches from the end, because the last of two members with one key is the one that counts.
uint32_t json_find(json_document *self, uint32_t object, const char *key, size_t length) {
    json_node *nodes = self->nodes;
    if (nodes[object].flags & NODE_INDEXED) return index_place(self, object, key, length)->member;
    uint32_t member = nodes[object].last;
    uint32_t passed = 0;
    wanted_key wanted = want(key, length);
    for (; member != 0 && !has_key(self, member, wanted); passed++) {
        member = nodes[member].previous;
    }
    if (passed > LONG_SEARCH_MEMBERS) note_long_search(self, object);
    return member;
}

uint32_t json_first_child(const json_document *self, uint32_t container) {
    uint32_t child = self->nodes[container].last;
    if (child == 0) return 0;
    while (self->nodes[child].flags & NODE_ADDED) {
        if (self->nodes[child].previous == 0) return child;
        child = self->nodes[child].previous;
    }
    return container + 1;
}

static bool may_repeat_keys(const json_node *object) {
    return (object->flags & (NODE_INDEXED | NODE_REPEATS)) != NODE_INDEXED;
}

bool json_member_is_live(json_document *self, uint32_t object, uint32_t member) {
    if (self->nodes[member].flags & NODE_REMOVED) return false;
    if (!may_repeat_keys(&self->nodes[object])) return true;
    buffer spare = {};
    size_t length;
    const char *key = steady_key(self, member, &length, &spare);
    bool live = json_find(self, object, key, length) == member;
    if (spare.data != nullptr) buffer_free(&spare);
    return live;
}

uint32_t json_add_member(json_document *self, uint32_t object, const char *key, size_t length) {
    json_document_reserve(self, 1);
    json_node *node = json_append_child(self, object);
    node->flags = NODE_ADDED;
    node->key = (uint32_t)self->names.length;
    node->key_length = (uint32_t)length;
    memcpy(buffer_reserve(&self->names, length), key, length);
    self->names.length += length;
    uint32_t member = self->count - 1;
    if (self->nodes[object].flags & NODE_INDEXED) index_add(self, object, member);
    return member;
}

void json_remove_repeats(json_document *self, uint32_t object, uint32_t member) {
    json_node *nodes = self->nodes;
    if ((nodes[member].flags & NODE_ADDED) || !may_repeat_keys(&nodes[object])) return;
    buffer spare = {};
    size_t length;
    const char *key = steady_key(self, member, &length, &spare);
    wanted_key wanted = want(key, length);
    uint32_t passed = 0;
    for (uint32_t at = nodes[member].previous; at != 0; at = nodes[at].previous, passed++) {
        if (has_key(self, at, wanted)) nodes[at].flags |= NODE_REMOVED;
    }
    if (spare.data != nullptr) buffer_free(&spare);
    if (passed > LONG_SEARCH_MEMBERS) note_long_search(self, object);
}

static void clone_value(json_node *copy, const json_node *original, uint32_t shift) {
    copy->start = original->start + shift;
    copy->end = original->end + shift;
    copy->kind = original->kind;
    copy->flags = original->flags & ~(NODE_INDEXED | NODE_REPEATS);
}

static void clone_children(json_document *self, uint32_t copy, const json_document *from,
                           uint32_t container, uint32_t shift, bool shallow) {
    for (uint32_t at = json_first_child(from, container); at != 0; at = from->nodes[at].next) {
        json_document_reserve(self, 1);
        const json_node *original = &from->nodes[at];
        json_node *child = json_append_child(self, copy);
        clone_value(child, original, shift);
        child->key = original->key + shift;
        child->key_length = original->key_length;
        child->slot = original->slot;
        if (original->flags & NODE_ADDED) {
            child->key = (uint32_t)self->names.length;
            buffer_reserve(&self->names, original->key_length);
            buffer_append(&self->names, from->names.data + original->key, original->key_length);
        } else if (original->last != 0 && original->slot == 0 && !shallow &&
                   !(original->flags & NODE_REMOVED)) {
            clone_children(self, self->count - 1, from, at, shift, false);
        }
    }
}

uint32_t json_clone(json_document *self, const json_document *from, uint32_t container,
                    bool shallow) {
    json_document_reserve(self, LONG_SEARCH_MEMBERS);
    const json_node *original = &from->nodes[container];
    uint32_t shift = 0; // wraps around if the text moves towards the start
    if (from != self) {
        shift = (uint32_t)self->own_text.length - original->start;
        buffer_append(&self->own_text, from->text + original->start,
                      original->end - original->start);
        self->text = self->own_text.data;
    }
    uint32_t copy = self->count++;
    self->nodes[copy] = (json_node){};
    clone_value(&self->nodes[copy], original, shift);
    self->nodes[copy].flags &= NODE_TOUCHED;
    clone_children(self, copy, from, container, shift, shallow);
    return copy;
}
