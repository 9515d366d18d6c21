// What lazy objects call (see lua/neap/lazy.lua). Lua holds a handle for each object: a node's
// index plus `base`. Clearing a document raises `base` past all its handles, so that an object used
// after its event is noticed. Values that a script sets or reaches live in Lua, in numbered slots.
// A document belongs to one VM.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "codec/json_document.h"
#include "script/excerpt.h"

// Lua prints only this many digits of a number, so longer integers are kept as digits.
enum { PLAIN_INTEGER_DIGITS = 14 };

// What a search found, and which members of `document` then describe it.
typedef enum found {
    FOUND_STRING, // text, length
    FOUND_NUMBER, // number
    FOUND_SLOT,   // slot
    FOUND_OBJECT, // handle, and for a member the slot in which Lua must keep it
    FOUND_ARRAY,  // the same, and its number of items as `length`
    FOUND_DIGITS, // text, length: an integer too long for a plain number
    FOUND_TRUE,
    FOUND_FALSE,
    FOUND_NULL,
    FOUND_NOTHING,
    FOUND_STALE,
} found;

typedef struct document {
    const char *text; // `text` and `key` are valid until the next call
    const char *key;
    double number;
    double handle;
    int32_t length;
    int32_t key_length;
    int32_t slot;
    int32_t slot_count;
    uint32_t *copied_slots; // after document_copy: for each new slot, its number in the original
    size_t copied_capacity;
    int64_t base;
    double charged_bytes;
    uint32_t cursor; // the member that document_next gave last, and its object
    uint32_t cursor_object;
    buffer scratch;
    json_document json;
    unparsed_object unparsed;
} document;

document *document_new(void);
void document_free(document *self);
void document_clear(document *self);
// Counts its memory against the VM's limit, and returns that, since Lua's collector cannot know.
double document_charge(document *self);

// Parses a copy of the text.
found document_decode(document *self, json_scanner *scanner, const char *text, size_t length,
                      error *err);
// Describes a node's own text, whatever its slot holds.
found document_read(document *self, uint32_t node);

found document_get(document *self, double object, const char *key, size_t length);
// The member after `key`, or the first if it is NULL. Also sets `key` and `key_length`.
found document_next(document *self, double object, const char *key, size_t length);
// An array's first item is the handle after its own. Sets `next` to the handle of the next item.
found document_item(document *self, double item, double *next);
// Returns the slot for the member's new value, or 0 if the object is stale.
int32_t document_set(document *self, double object, const char *key, size_t length);
bool document_remove(document *self, double object, const char *key, size_t length);

// Copies an object, or the layout of an array, into `self`, which is `from` or owns its text. Lua
// then fills the slots that this added. Returns the copy's handle, or 0 if the original is stale.
double document_copy(document *self, document *from, double container);

// The node, or 0 if the handle is stale.
static inline uint32_t document_node(document *self, double handle) {
    int64_t node = (int64_t)handle - self->base;
    if (node <= 0 || node >= self->json.count) return 0;
    if (node == self->unparsed.node) excerpt_parse(&self->unparsed, &self->json, nullptr, 0);
    return (uint32_t)node;
}
