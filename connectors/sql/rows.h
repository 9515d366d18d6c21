// Reads an outbox's events as values for columns or parameters. A false result refuses the event.
#pragma once

#include "connectors/publisher.h"
#include "connectors/sql/table.h"

// It lasts until the next read.
typedef struct sql_row {
    sql_value *values; // by column, by key column for a deletion, or by parameter
    size_t count;
    bool *omitted;      // by column: it is to take its default
    bool has_new_shape; // `omitted` is not as in the row before
    bool is_deletion;
} sql_row;

typedef struct sql_reader {
    sql_row row;
    json_scanner *scanner;
    json_document document;
    buffer scratch;
    size_t capacity;
    uint32_t *likely; // by member: its column in the last event
    bool is_first;
} sql_reader;

// For rows of at most `width` values. The next one has a new shape.
void sql_reader_start(sql_reader *self, size_t width);
void sql_reader_free(sql_reader *self);

bool sql_read_columns(sql_reader *self, const outgoing *event, const sql_table *table, error *err);
// From the members that the option `params` names, or else from a list.
bool sql_read_parameters(sql_reader *self, const outgoing *event, const options *given,
                         size_t count, error *err);
// From `meta.key`, which is a JSON list if it has several parts. A lone part is a string.
bool sql_read_key(sql_reader *self, const outgoing *event, size_t count, error *err);
// From a `meta.key` that is an object of just the table's key columns, as change feeds write it.
// A false result only says that it is not one.
bool sql_read_named_key(sql_reader *self, const outgoing *event, const sql_table *table);
// Makes a lone part the number or boolean that it spells, if any.
bool sql_retype_key(sql_reader *self);
