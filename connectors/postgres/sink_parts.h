// What the files of the PostgreSQL sink share.
#pragma once

#include "connectors/postgres/link.h"
#include "connectors/postgres/values.h"
#include "connectors/sql/sink.h"

typedef struct held_change {
    size_t start; // in `cells`: its key's, then those of a row
    uint32_t key_length;
    enum change_kind { CHANGE_REPLACED, CHANGE_DELETION, CHANGE_ROW } kind;
} held_change;

// Changes that go to the server together, as one array for each column.
typedef struct pg_group {
    buffer cells; // each as in a binary array
    held_change *changes;
    size_t count;
    size_t capacity;
    size_t kind_counts[3];
    bool has_odd_key; // another text may be the same key to the server
    uint64_t *by_key; // a hash table of serial numbers; those below `first` are of past groups
    uint64_t first;   // the serial number of changes[0]
    buffer texts[3];  // of the statement for each kind
    buffer *arrays;
    size_t array_count;
} pg_group;

typedef struct pg_sink {
    sql_sink base;
    pg_link link;
    pg_parameters parameters;
    pg_group group;
    buffer lines; // for COPY
    buffer scratch;
    bool is_copying;
} pg_sink;

// Each fails as the link does. An event that cannot be written is refused, and is no failure.
bool pg_copy_row(pg_sink *self, const sql_row *row, outgoing *event, error *err);
bool pg_copy_end(pg_sink *self, error *err);
bool pg_group_add(pg_sink *self, const sql_row *row, outgoing *event, error *err);
bool pg_group_send(pg_sink *self, error *err);

// Drops what it holds.
void pg_group_clear(pg_group *self);
void pg_group_free(pg_group *self);
