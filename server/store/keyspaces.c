// The catalogue of keyspaces.
#include <stdio.h>

#include "store/internal.h"
#include "store/keyed.h"

static void read_keyspace(void *context, sqlite3_stmt *row) {
    stored_keyspace *out = context;
    out->id = sqlite3_column_int64(row, 0);
    out->version = sqlite3_column_int64(row, 1);
    out->queryable = sqlite3_column_int(row, 2);
    out->empty = sqlite3_column_int(row, 3);
    snprintf(out->kind, sizeof out->kind, "%s", sqlite3_column_text(row, 4));
    out->oldest_version = sqlite3_column_int64(row, 5);
}

bool store_find_keyspace(store *self, const char *pipeline, const char *name, stored_keyspace *out,
                         error *err) {
    *out = (stored_keyspace){.empty = true};
    pthread_mutex_lock(&self->mutex);
    bool read = sql_query(self,
                          "SELECT id, version, queryable,"
                          " NOT EXISTS (SELECT 1 FROM state WHERE keyspace = id), kind,"
                          " oldest_version FROM keyspaces WHERE pipeline = ? AND name = ?",
                          SQL_VALUES(SQL_TEXT(pipeline), SQL_TEXT(name)), read_keyspace, out, err);
    pthread_mutex_unlock(&self->mutex);
    return read;
}

static void read_name(void *context, sqlite3_stmt *row) {
    buffer *out = context;
    buffer_printf(out, "%s%s", out->length > 0 ? ", " : "", sqlite3_column_text(row, 0));
}

bool store_list_keyspaces(store *self, const char *pipeline, buffer *out, error *err) {
    pthread_mutex_lock(&self->mutex);
    bool read =
        sql_query(self, "SELECT name FROM keyspaces WHERE pipeline = ? AND queryable ORDER BY name",
                  SQL_VALUES(SQL_TEXT(pipeline)), read_name, out, err);
    pthread_mutex_unlock(&self->mutex);
    return read;
}

// `copy` is 0 for an original, 2 for a copy that is in use, and 1 for one that may not be.
bool store_put_keyspace(store *self, const char *pipeline, const char *name,
                        stored_keyspace *keyspace, bool copy, error *err) {
    return sql_integer(self,
                       "INSERT INTO keyspaces (pipeline, name, kind, version, queryable, copy,"
                       " oldest_version) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE"
                       " SET kind = ?3, version = ?4, queryable = ?5, copy = ?6,"
                       " oldest_version = ?7 RETURNING id",
                       SQL_VALUES(SQL_TEXT(pipeline), SQL_TEXT(name), SQL_TEXT(keyspace->kind),
                                  SQL_INTEGER(keyspace->version), SQL_INTEGER(keyspace->queryable),
                                  SQL_INTEGER(copy ? 2 : 0), SQL_INTEGER(keyspace->oldest_version)),
                       &keyspace->id, err);
}

bool store_rows_start_with(store *self, int64_t keyspace, const buffer *start, bool *all_do,
                           error *err) {
    int64_t answer = 0;
    bool read = sql_integer(self,
                            "SELECT NOT EXISTS (SELECT 1 FROM state"
                            " WHERE keyspace = ?1 AND substr(value, 1, length(?2)) != ?2)",
                            SQL_VALUES(SQL_INTEGER(keyspace), SQL_BLOB(start->data, start->length)),
                            &answer, err);
    *all_do = answer != 0;
    return read;
}

bool store_copy_rows(store *self, int64_t from, int64_t to, error *err) {
    return sql_change(self,
                      "INSERT INTO state SELECT ?2, key, value FROM state WHERE keyspace = ?1",
                      SQL_VALUES(SQL_INTEGER(from), SQL_INTEGER(to)), err);
}

bool store_drop_unused_copies(store *self, const char *pipeline, error *err) {
    const sql_value *name = SQL_VALUES(SQL_TEXT(pipeline));
    return sql_change(self,
                      "DELETE FROM state WHERE keyspace IN"
                      " (SELECT id FROM keyspaces WHERE pipeline = ? AND copy = 1)",
                      name, err) &&
           sql_change(self, "DELETE FROM keyspaces WHERE pipeline = ? AND copy = 1", name, err) &&
           sql_change(self, "UPDATE keyspaces SET copy = 1 WHERE pipeline = ? AND copy = 2", name,
                      err);
}
