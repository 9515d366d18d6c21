// JSON text with a node for each value in it. Nodes hold places, not values, so that nothing is
// converted until it is asked for and untouched text can be copied out as it came.
// One thread uses a document at a time. A zeroed document is empty and ready.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "codec/simd.h"

enum { JSON_MAX_DEPTH = 1000 };

typedef enum json_kind {
    JSON_NULL,
    JSON_FALSE,
    JSON_TRUE,
    JSON_INTEGER, // a number without fraction or exponent, of any length
    JSON_FLOAT,
    JSON_STRING,
    JSON_OBJECT,
    JSON_ARRAY,
} json_kind;

enum {
    NODE_KEY_ESCAPED = 1,
    NODE_TEXT_ESCAPED = 2,
    NODE_ADDED = 4,    // a member that is not in the text; its key is in `names`
    NODE_REMOVED = 8,  // it stays linked, so that an iteration can go on from it
    NODE_TOUCHED = 16, // an object in which some member has a slot or is removed
    NODE_INDEXED = 32, // an object whose members are in the index
    NODE_REPEATS = 64, // an indexed object in which a key stands twice
};

// Nodes are named by their index, and 0 stands for none. A container's first child in the text is
// the node after it.
typedef struct json_node {
    uint32_t key; // where the key starts, inside its quotes
    uint32_t key_length;
    uint32_t start; // of the value's text
    uint32_t end;
    uint32_t previous;
    uint32_t next;
    uint32_t last; // child
    uint32_t slot; // if not 0, the document's user holds the member's value under this number
    uint8_t kind;
    uint8_t flags;
    uint8_t long_searches;
} json_node;

typedef struct json_index_entry {
    uint32_t object;
    uint32_t member;
} json_index_entry;

typedef struct json_document {
    const char *text; // padded like a buffer; borrowed, or else `own_text.data`
    json_node *nodes;
    uint32_t count;
    size_t capacity;
    buffer own_text;
    buffer names;
    buffer key_scratch;
    json_index_entry *index; // finds the members of wide objects
    uint32_t index_capacity;
    uint32_t index_count;
} json_document;

// Drops all nodes and the document's own text.
void json_document_clear(json_document *self);
void json_document_free(json_document *self);
// Makes room for `extra` more nodes, which moves the present ones.
void json_document_reserve(json_document *self, size_t extra);

// Validates a stretch of the document's text and adds its nodes. Returns the root, or 0.
uint32_t json_parse(json_document *self, json_scanner *scanner, size_t start, size_t length,
                    error *err);
// The same for a copy of `text`, added to the document's own. Text laid out over several lines is
// made compact, so that whatever is copied from it fits on one line.
uint32_t json_parse_copy(json_document *self, json_scanner *scanner, const char *text,
                         size_t length, error *err);

// The member's key without escapes, valid until the next call on the document.
const char *json_member_key(json_document *self, uint32_t member, size_t *length);
// The last member with this key, even if it is removed, or 0.
uint32_t json_find(json_document *self, uint32_t object, const char *key, size_t length);
uint32_t json_first_child(const json_document *self, uint32_t container);
// Whether a member counts: it is not removed, and no later one has its key.
bool json_member_is_live(json_document *self, uint32_t object, uint32_t member);
// Adds a member with no value yet at the object's end.
uint32_t json_add_member(json_document *self, uint32_t object, const char *key, size_t length);
// Removes the earlier members that have this one's key, lest a replaced value show through.
void json_remove_repeats(json_document *self, uint32_t object, uint32_t member);

// Copies a container, and returns the copy. `from` may be `self`; otherwise the text is copied
// too, and `self` must own its text. Slots keep their numbers, and are the caller's to fill: what
// lies below a member with a slot is left out, as is all below an array's items if `shallow`.
uint32_t json_clone(json_document *self, const json_document *from, uint32_t container,
                    bool shallow);

// Links a new node to the end of a container. Room must have been reserved.
static inline json_node *json_append_child(json_document *self, uint32_t container) {
    uint32_t added = self->count++;
    json_node *parent = &self->nodes[container];
    self->nodes[added] = (json_node){.previous = parent->last};
    self->nodes[parent->last].next = added; // node 0 takes the write for a first child
    parent->last = added;
    return &self->nodes[added];
}
