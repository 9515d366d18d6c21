#include "connectors/sqlite/link.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "store/store.h"

// A writer that waits for readers keeps new ones out, so it must let go now and then.
enum { MOST_BUSY_MS = 2000, BUSY_SLEEP_MS = 2, STEPS_PER_LOOK = 10000 };

// EXTRA also syncs the removal of a rollback journal, without which a commit can be undone.
static const char SETTINGS[] =
    "PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON; PRAGMA cache_size = -16384";

bool sqlite_check_path(const char *path, error *err) {
    if (*path == '\0' || strcmp(path, ":memory:") == 0 || strncmp(path, "file:", 5) == 0)
        return error_set(err, "it takes the path of a database file");
    return !store_owns_path(path) ||
           error_set(err, "%s is neap's own store; use another file", path);
}

static int on_busy(void *link, int tries) {
    sqlite_link *self = link;
    if (tries == 0) self->busy_since_ms = clock_steady_ms();
    int64_t waited_ms = clock_steady_ms() - self->busy_since_ms;
    if (waited_ms >= MOST_BUSY_MS || !self->may_wait(self->context, waited_ms)) return false;
    sqlite3_sleep(BUSY_SLEEP_MS);
    return true;
}

static int on_progress(void *link) {
    sqlite_link *self = link;
    return !self->may_wait(self->context, 0);
}

static int authorize(void *link, int action, const char *first, const char *second,
                     const char *database, const char *trigger) {
    (void)first, (void)second, (void)database, (void)trigger;
    bool is_control = action == SQLITE_TRANSACTION || action == SQLITE_SAVEPOINT;
    return is_control && ((sqlite_link *)link)->forbids_transactions ? SQLITE_DENY : SQLITE_OK;
}

bool sqlite_explain(sqlite_link *self, error *err) {
    int code = sqlite3_errcode(self->db);
    if (code == SQLITE_AUTH) return error_set(err, "it cannot begin or end a transaction");
    if (code == SQLITE_BUSY)
        return error_set(err, "%s is locked by another connection", self->path);
    errno = sqlite3_system_errno(self->db);
    return (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && errno != 0
               ? error_system(err, "%s: %s", self->path, sqlite3_errmsg(self->db))
               : error_set(err, "%s", sqlite3_errmsg(self->db));
}

bool sqlite_open(sqlite_link *self, error *err) {
    if (self->db != nullptr) return true;
    if (!sqlite_check_path(self->path, err)) return false;
    int code = sqlite3_open_v2(self->path, &self->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                               nullptr);
    if (code == SQLITE_OK) {
        sqlite3_busy_handler(self->db, on_busy, self);
        sqlite3_progress_handler(self->db, STEPS_PER_LOOK, on_progress, self);
        sqlite3_set_authorizer(self->db, authorize, self);
        sqlite3_limit(self->db, SQLITE_LIMIT_ATTACHED, 0);
        code = sqlite3_exec(self->db, SETTINGS, nullptr, nullptr, nullptr);
    }
    if (code == SQLITE_OK) return true;
    sqlite_explain(self, err);
    sqlite_close(self);
    return false;
}

bool sqlite_has_moved(sqlite_link *self) {
    int has_moved = 0;
    sqlite3_file_control(self->db, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return has_moved;
}

static void finalize(void *statement) {
    sqlite3_finalize(statement);
}

void sqlite_forget_statements(sqlite_link *self) {
    sql_statements_clear(&self->statements, finalize);
}

void sqlite_close(sqlite_link *self) {
    sqlite_forget_statements(self);
    sqlite3_close(self->db);
    self->db = nullptr;
    buffer_free(&self->scratch);
}

static bool is_all_comment(sqlite_link *self, const char *text, size_t length) {
    sqlite3_stmt *statement = nullptr;
    int code = sqlite3_prepare_v2(self->db, text, (int)length, &statement, nullptr);
    bool is_empty = code == SQLITE_OK && statement == nullptr;
    sqlite3_finalize(statement);
    return is_empty;
}

sqlite3_stmt *sqlite_prepare(sqlite_link *self, const buffer *text, bool is_scripts, error *err) {
    sqlite3_stmt *statement = sql_statements_find(&self->statements, text->data, text->length);
    if (statement != nullptr) return statement;
    if (self->statements.count == MAX_STATEMENTS) sqlite_forget_statements(self);
    const char *rest = "";
    self->forbids_transactions = is_scripts;
    int code = sqlite3_prepare_v3(self->db, text->data, (int)text->length,
                                  SQLITE_PREPARE_PERSISTENT, &statement, &rest);
    self->forbids_transactions = false;
    if (code != SQLITE_OK) {
        sqlite_explain(self, err);
    } else if (statement == nullptr ||
               !is_all_comment(self, rest, text->data + text->length - rest)) {
        sqlite3_finalize(statement);
        error_set(err, "it must be exactly one SQL statement");
    } else {
        sql_statements_add(&self->statements, text->data, text->length, statement);
        return statement;
    }
    return nullptr;
}

static bool read_integer(const sql_value *value, int64_t *out) {
    bool is_negative = value->text[0] == '-';
    *out = 0;
    for (size_t i = is_negative; i < value->length; i++) {
        int digit = value->text[i] - '0';
        if (__builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, is_negative ? -digit : digit, out)) {
            return false;
        }
    }
    return true;
}

bool sqlite_bind(sqlite3_stmt *statement, size_t index, const sql_value *value, sql_type type,
                 error *err) {
    int at = (int)index + 1;
    int64_t integer;
    int code;
    // In a column of text, a number keeps its spelling.
    json_kind kind = type == SQL_TEXT && sql_value_is_number(value) ? JSON_STRING : value->kind;
    if (kind == JSON_NULL) {
        code = sqlite3_bind_null(statement, at);
    } else if (kind == JSON_TRUE || kind == JSON_FALSE) {
        code = sqlite3_bind_int(statement, at, kind == JSON_TRUE);
    } else if (kind == JSON_INTEGER && read_integer(value, &integer)) {
        code = sqlite3_bind_int64(statement, at, integer);
    } else if (kind == JSON_FLOAT || (kind == JSON_INTEGER && type == SQL_REAL)) {
        code = sqlite3_bind_double(statement, at, number_parse(value->text, value->length));
    } else if (kind == JSON_INTEGER && type == SQL_INTEGER) {
        return error_set(err, "SQLite would round an integer past 64 bits; use a TEXT column");
    } else if (kind == JSON_STRING &&
               (type == SQL_BYTES ||
                !(value->is_plain || utf8_is_valid(value->text, value->length)))) {
        code = sqlite3_bind_blob64(statement, at, value->text, value->length, SQLITE_STATIC);
    } else {
        code = sqlite3_bind_text64(statement, at, value->text, value->length, SQLITE_STATIC,
                                   SQLITE_UTF8);
    }
    return code == SQLITE_OK || error_set(err, "%s", sqlite3_errstr(code));
}
