// Values on their way to a database, and what is known of the place that each goes to.
#pragma once

#include "codec/json_document.h"

typedef enum sql_type {
    SQL_ANY, // SQLite keeps whatever it gets
    SQL_TEXT,
    SQL_BYTES,
    SQL_INTEGER,
    SQL_REAL,
    SQL_TIME,
    SQL_ZONELESS_TIME,
    SQL_JSON,
    SQL_UUID,
    SQL_BOOLEAN,
    SQL_OTHER,
} sql_type;

typedef struct sql_form {
    sql_type type;
    bool is_list; // of that type
} sql_form;

// Zeroed, it is NULL. It owns nothing.
typedef struct sql_value {
    const char *text; // a string's bytes; otherwise its JSON
    size_t length;
    json_document *document; // of an array or object
    uint32_t node;
    uint8_t kind;  // a json_kind
    bool is_plain; // it is known to be UTF-8, with no control character or backslash
} sql_value;

// A string with escapes is appended to `scratch`, and lasts until that has to grow.
sql_value sql_value_read(json_document *document, uint32_t node, buffer *scratch);
bool sql_value_is_number(const sql_value *self);
// Also true of `{}`, which is how Lua writes an empty list.
bool sql_value_is_list(const sql_value *self);

// A name in double quotes, as both databases read it.
void sql_write_name(buffer *out, const char *name);
