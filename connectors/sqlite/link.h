// A connection to a user's SQLite file, for a sink or a client. One thread uses it at a time.
#pragma once

#include <sqlite3.h>

#include "connectors/sql/statements.h"
#include "connectors/sql/value.h"

// Zeroed but for the first three members, it is closed.
typedef struct sqlite_link {
    const char *path;
    bool (*may_wait)(void *context, int64_t waited_ms);
    void *context;
    sqlite3 *db;
    sql_statements statements;
    bool forbids_transactions; // in what is being prepared
    int64_t busy_since_ms;
    buffer scratch;
} sqlite_link;

// A statement with `?` for every value, and where each of those comes from. Zeroed, it is ready.
typedef struct sqlite_query {
    buffer text;
    struct sqlite_slot {
        uint32_t argument;
        uint32_t node; // of an item, if the argument is a list that was spread
    } *slots;
    size_t slot_count;
    size_t capacity;
    size_t argument_count;
} sqlite_query;

bool sqlite_check_path(const char *path, error *err);
// Does nothing if it is open.
bool sqlite_open(sqlite_link *self, error *err);
// Whether the file was removed or replaced since.
bool sqlite_has_moved(sqlite_link *self);
void sqlite_forget_statements(sqlite_link *self);
// Rolls back. It can be opened again.
void sqlite_close(sqlite_link *self);
// Returns false, with the connection's last error.
bool sqlite_explain(sqlite_link *self, error *err);

// It lasts until the next call, and the caller resets it. A script's own cannot end a transaction.
sqlite3_stmt *sqlite_prepare(sqlite_link *self, const buffer *text, bool is_scripts, error *err);
// The value's text must stay in place until the statement is reset.
bool sqlite_bind(sqlite3_stmt *statement, size_t index, const sql_value *value, sql_type type,
                 error *err);

// Takes `?`, `?N` and `$N`. A list among the `arguments` that stands as `IN (?)` is spread.
bool sqlite_query_read(sqlite_query *self, const char *sql, const sql_value *arguments,
                       size_t count, error *err);
bool sqlite_query_bind(const sqlite_query *self, sqlite_link *link, sqlite3_stmt *statement,
                       const sql_value *arguments, error *err);
void sqlite_query_free(sqlite_query *self);
