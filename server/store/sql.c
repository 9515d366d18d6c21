#include <stdlib.h>

#include "base/memory.h"
#include "store/internal.h"

static bool failed(store *self, error *err) {
    int code = sqlite3_errcode(self->db);
    if (code == SQLITE_NOTADB) {
        return error_set(err, "%s is not a neap store; choose another data directory", self->path);
    }
    int cause = sqlite3_system_errno(self->db);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause != 0) {
        return error_set(err, "%s: %s: %s", self->path, sqlite3_errmsg(self->db), strerror(cause));
    }
    return error_set(err, "%s: %s", self->path, sqlite3_errmsg(self->db));
}

static sqlite3_stmt *statement_for(store *self, const char *sql) {
    for (size_t i = 0; i < self->statement_count; i++) {
        if (self->statements[i].sql == sql) return self->statements[i].statement;
    }
    sqlite3_stmt *statement = nullptr;
    sqlite3_prepare_v3(self->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr);
    if (statement == nullptr) return nullptr;
    self->statements = memory_grow(self->statements, &self->statement_capacity,
                                   self->statement_count + 1, sizeof *self->statements);
    self->statements[self->statement_count++] = (prepared){sql, statement};
    return statement;
}

static int bind(sqlite3_stmt *statement, int index, const sql_value *value) {
    if (value->type == SQLITE_INTEGER) return sqlite3_bind_int64(statement, index, value->integer);
    // A NULL pointer would bind SQL's NULL.
    const char *bytes = value->length > 0 ? value->bytes : "";
    if (value->type == SQLITE_BLOB) {
        return sqlite3_bind_blob64(statement, index, bytes, value->length, SQLITE_STATIC);
    }
    return sqlite3_bind_text64(statement, index, bytes, value->length, SQLITE_STATIC, SQLITE_UTF8);
}

sqlite3_stmt *sql_start(store *self, const char *sql, const sql_value *values, error *err) {
    sqlite3_stmt *statement = statement_for(self, sql);
    if (statement == nullptr) failed(self, err);
    for (int i = 0; statement != nullptr && values != nullptr && values[i].type != 0; i++) {
        int refusal = bind(statement, i + 1, &values[i]);
        if (refusal == SQLITE_OK) continue;
        error_set(err, "%s: %s", self->path, sqlite3_errstr(refusal));
        return nullptr;
    }
    return statement;
}

bool sql_finish(store *self, sqlite3_stmt *statement, int status, error *err) {
    bool done = status == SQLITE_DONE || status == SQLITE_ROW || failed(self, err);
    // A statement that is not reset keeps the WAL from starting over.
    sqlite3_reset(statement);
    return done;
}

bool sql_query(store *self, const char *sql, const sql_value *values, sql_row_reader *read,
               void *context, error *err) {
    sqlite3_stmt *statement = sql_start(self, sql, values, err);
    if (statement == nullptr) return false;
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        if (read != nullptr) read(context, statement);
    }
    return sql_finish(self, statement, status, err);
}

bool sql_read(store *self, const char *sql, const sql_value *values, sql_row_reader *read,
              void *context, error *err) {
    pthread_mutex_lock(&self->mutex);
    bool done = sql_query(self, sql, values, read, context, err);
    pthread_mutex_unlock(&self->mutex);
    return done;
}

uint64_t sql_count_at(sqlite3_stmt *row, int column) {
    return (uint64_t)sqlite3_column_int64(row, column);
}

void sql_read_note(void *out, sqlite3_stmt *row) {
    const char *key = (const char *)sqlite3_column_text(row, 0);
    const char *value = sqlite3_column_blob(row, 1);
    notes_set(out, key, value, (size_t)sqlite3_column_bytes(row, 1));
}

static void read_integer(void *out, sqlite3_stmt *row) {
    *(int64_t *)out = sqlite3_column_int64(row, 0);
}

bool sql_integer(store *self, const char *sql, const sql_value *values, int64_t *out, error *err) {
    return sql_query(self, sql, values, read_integer, out, err);
}

bool sql_change(store *self, const char *sql, const sql_value *values, error *err) {
    // SQLite rolls back by itself after some errors; a further change would then commit alone.
    if (sqlite3_get_autocommit(self->db)) {
        return error_set(err, "%s: no transaction is open", self->path);
    }
    return sql_query(self, sql, values, nullptr, nullptr, err);
}

bool sql_script(store *self, const char *sql, error *err) {
    return sqlite3_exec(self->db, sql, nullptr, nullptr, nullptr) == SQLITE_OK || failed(self, err);
}

bool sql_connect(store *self, const char *path, int flags, error *err) {
    if (sqlite3_open_v2(path, &self->db, flags | SQLITE_OPEN_NOMUTEX, nullptr) != SQLITE_OK) {
        return failed(self, err);
    }
    sqlite3_busy_timeout(self->db, BUSY_TIMEOUT_MS);
    return true;
}

void sql_disconnect(store *self) {
    for (size_t i = 0; i < self->statement_count; i++) {
        sqlite3_finalize(self->statements[i].statement);
    }
    self->statement_count = 0;
    sqlite3_close(self->db);
    self->db = nullptr;
}
