// Reading small JSON messages. An absent value answers every question with nothing, so lookups can
// be chained. Values last until their document is parsed into again, or freed.
#pragma once

#include "codec/json_document.h"

typedef struct json_value {
    json_document *document;
    uint32_t node; // 0 if it is absent
} json_value;

// Replaces the contents of `into` with a copy of the text, which must be one object.
bool json_read_object(json_document *into, const char *text, size_t length, json_value *out,
                      error *err);

bool json_value_is(json_value self, json_kind kind);
json_value json_value_get(json_value object, const char *key);
// The items of an array, or the members of an object.
json_value json_value_first(json_value container);
json_value json_value_next(json_value self);
// 0 unless it is a number.
double json_value_number(json_value self);
// Appends a string's bytes, and returns all of `out` as a C string.
const char *json_value_text(json_value self, buffer *out);
// Whether it is a string that is spelled so, without escapes.
bool json_value_says(json_value self, const char *word);
// Appends it as JSON, or `null`.
void json_value_copy(json_value self, buffer *out);

// Objects are put together from lists of members, in which each member follows a comma.

bool json_value_is_named(json_value item, const char *key);
void json_value_copy_member(json_value item, buffer *members);
// False if the text is not UTF-8.
bool json_write_member(buffer *members, const char *key, const char *text);
void json_write_object(buffer *out, const buffer *members);
