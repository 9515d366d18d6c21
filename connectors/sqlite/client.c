// Runs a script's queries on SQLite.
#include <stdlib.h>

#include "base/memory.h"
#include "connectors/sql/call.h"
#include "connectors/sqlite/link.h"
#include "connectors/sqlite/sqlite.h"

typedef struct sqlite_client {
    sql_call call;
    sqlite_link link;
    sqlite_query query;
} sqlite_client;

static void *client_open(client_link *given) {
    sqlite_client *self = memory_zeroed(1, sizeof *self);
    const char *path = option_text(given->options, "path", nullptr);
    self->link = (sqlite_link){path, sql_call_may_wait, &self->call};
    return self;
}

static bool add_row(sql_call *call, sqlite3_stmt *statement) {
    for (int i = 0, count = sqlite3_column_count(statement); i < count; i++) {
        // A step prepares the statement anew if the schema has changed, so the names come late.
        bool is_new = call->names.count == (size_t)i;
        if (is_new && !sql_call_add_column(call, sqlite3_column_name(statement, i))) return false;
        sql_call_start_cell(call, i);
        int type = sqlite3_column_type(statement, i);
        if (type == SQLITE_NULL) {
            buffer_append_text(&call->rows, "null");
        } else if (type == SQLITE_INTEGER) {
            buffer_append_text(&call->rows, (const char *)sqlite3_column_text(statement, i));
        } else if (type == SQLITE_FLOAT) {
            sql_call_add_number(call, i, sqlite3_column_double(statement, i));
        } else {
            const char *bytes = type == SQLITE_TEXT
                                    ? (const char *)sqlite3_column_text(statement, i)
                                    : sqlite3_column_blob(statement, i);
            sql_call_add_bytes(call, i, bytes, sqlite3_column_bytes(statement, i));
        }
        if (!sql_call_has_room(call)) return false;
    }
    return true;
}

// A lock or a full disk is waited out, since nothing was changed.
static call_outcome outcome_of(int code) {
    bool passes = code == SQLITE_BUSY || code == SQLITE_FULL || code == SQLITE_IOERR ||
                  code == SQLITE_CANTOPEN;
    return passes ? CALL_UNREACHABLE : CALL_REFUSED;
}

static call_outcome step_through(sqlite_client *self, sqlite3_stmt *statement, error *err) {
    sqlite3 *db = self->link.db;
    int64_t changes = sqlite3_total_changes64(db);
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        if (!add_row(&self->call, statement)) return CALL_REFUSED;
    }
    if (code != SQLITE_DONE) {
        sqlite_explain(&self->link, err);
        return outcome_of(code);
    }
    sql_call_reply(&self->call, sqlite3_total_changes64(db) > changes ? sqlite3_changes64(db) : 0);
    return CALL_DONE;
}

static call_outcome run(sqlite_client *self, error *err) {
    sql_call *call = &self->call;
    if (self->link.db != nullptr && sqlite_has_moved(&self->link)) sqlite_close(&self->link);
    if (!sqlite_open(&self->link, err)) return CALL_UNREACHABLE;
    call->call->has_reached = true;
    if (!sqlite_query_read(&self->query, call->sql, call->values, call->count, err) ||
        !sql_call_expect(call, self->query.argument_count)) {
        return CALL_REFUSED;
    }
    sqlite3_stmt *statement = sqlite_prepare(&self->link, &self->query.text, true, err);
    if (statement == nullptr) return outcome_of(sqlite3_errcode(self->link.db));
    if (!sqlite_query_bind(&self->query, &self->link, statement, call->values, err))
        return CALL_REFUSED;
    call_outcome outcome = step_through(self, statement, err);
    sqlite3_reset(statement);
    return outcome;
}

static void client_start(void *client, client_call *call) {
    sqlite_client *self = client;
    sql_call_finish(&self->call,
                    sql_call_start(&self->call, call) ? run(self, &call->problem) : CALL_REFUSED);
}

static void client_close(void *client) {
    sqlite_client *self = client;
    sqlite_close(&self->link);
    sqlite_query_free(&self->query);
    sql_call_free(&self->call);
    free(self);
}

const client_class SQLITE_CLIENT = {
    .open = client_open,
    .start = client_start,
    .abort = sql_call_abort,
    .close = client_close,
    .blocks = true,
    .links = 4,
    .calls_per_link = 1,
};
