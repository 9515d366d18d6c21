// The columns that a sink writes, as the database describes them.
#pragma once

#include "connectors/options.h"
#include "connectors/sql/value.h"

typedef struct sql_column {
    const char *name;
    size_t name_length;
    const char *cast; // the name of its type
    sql_form form;
    bool has_default; // and cannot be NULL
    bool is_fixed;    // an update cannot set it
    bool is_key;
    bool is_wanted;
} sql_column;

typedef struct sql_table {
    // Five texts for each column, each ending with a NUL: its name, a word for its type, its flags,
    // its cast, and the table's name as SQL. The flags are letters: `l` for a list, `d` for
    // `has_default`, `f` for `is_fixed`, and `o` and `c` for the two below.
    buffer description;
    const char *name;
    bool minds_order; // each change can have effects that a later one to its key does not replace
    bool takes_copy;
    bool ignores_others; // the script chose the columns, so members beside them are left out
    sql_column *columns;
    size_t count;
    size_t *keys; // their columns, in the script's order
    size_t key_count;
} sql_table;

// Reads `description`, and applies the options `columns` and `key`.
bool sql_table_read(sql_table *self, const options *given, sql_type (*type_of)(const char *word),
                    error *err);
// By exact name, or else by the only one that differs in letter case alone. `count` if none does.
size_t sql_table_find(const sql_table *self, const char *name, size_t length);
void sql_table_free(sql_table *self);

// Parts of statements. `omitted` has a flag for each column.
void sql_write_insert(buffer *out, const sql_table *table, const char *verb, const bool *omitted);
void sql_write_conflict(buffer *out, const sql_table *table, const bool *omitted, bool updates);
// "DELETE FROM table WHERE (key, ...)"
void sql_write_delete(buffer *out, const sql_table *table);
