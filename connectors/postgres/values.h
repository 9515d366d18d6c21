// Values in the text form that PostgreSQL reads.
#pragma once

#include "connectors/sql/value.h"

// SQL_OTHER for all but the built-in types that need care.
sql_form pg_form_of(unsigned oid);

// Appends a value that is not NULL. It fails if PostgreSQL could never take it.
bool pg_write_value(buffer *out, const sql_value *value, sql_form form, error *err);
// Whether that would append just its text, and none of it needs an escape.
static inline bool pg_takes_as_is(const sql_value *value, sql_form form) {
    return value->is_plain &&
           (form.type == SQL_TEXT || form.type >= SQL_UUID || form.type == SQL_REAL ||
            (form.type == SQL_INTEGER && value->kind != JSON_FLOAT));
}

// The values of a statement's parameters, as libpq takes them. Zeroed, it is ready.
typedef struct pg_parameters {
    buffer text;
    const char **values;
    size_t capacity;
} pg_parameters;

bool pg_parameters_write(pg_parameters *self, const sql_value *values, const sql_form *forms,
                         size_t count, error *err);
void pg_parameters_free(pg_parameters *self);
