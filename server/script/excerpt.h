// Spares a later level the second parse of an event. Most keyed steps read a few plain members, so
// a worker notes which they are, and its messages repeat those beside the text. The receiver parses
// the text only if anything else is wanted of it. Results are the same either way.
//
// An excerpt is a varint that bounds the number of nodes, and for each member: the lengths of its
// name and value, its kind and its flags, a byte each; then the name and the value's text.
#pragma once

#include "codec/json_document.h"

enum { LEAST_EXCERPTED_BYTES = 96, MAX_EXCERPT_MEMBERS = 6, MAX_EXCERPT_NAME_BYTES = 39 };

// What one step has been seen to read. It starts zeroed.
typedef struct excerpt_habit {
    int32_t waste; // rises with each object that had to be parsed after all, and falls with others
    uint32_t count;
    struct excerpt_name {
        uint8_t length;
        char text[MAX_EXCERPT_NAME_BYTES];
    } names[MAX_EXCERPT_MEMBERS];
} excerpt_habit;

// An object in a message. The pointers are good until the document is cleared.
typedef struct unparsed_object {
    const char *text; // NULL if there is none
    const char *members;
    const char *members_end;
    excerpt_habit *habit;
    json_scanner *scanner;
    uint32_t length;
    uint32_t text_start; // of the room that is kept for it in the document
    uint32_t node;       // the same; 0 unless it waits to be parsed
} unparsed_object;

// Appends nothing if it would not pay. The object must be untouched.
void excerpt_write(buffer *out, const excerpt_habit *habit, json_document *json, uint32_t object);
// Keeps room for the object, so that parsing it moves nothing, and sets its `node`.
void excerpt_open(unparsed_object *self, json_document *json);
// Fills in a node whose places count from `members`; its `end` is 0 if the object lacks the member.
// Returns false if the excerpt does not tell.
bool excerpt_find(const unparsed_object *self, const char *key, size_t length, json_node *out);
// `key` is the member that is wanted, or NULL.
void excerpt_parse(unparsed_object *self, json_document *json, const char *key, size_t length);
