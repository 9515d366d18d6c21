// Writes rows to SQLite one by one, so a refusal names its event.
#include "connectors/sql/sink.h"

#include <stdlib.h>

#include "base/memory.h"
#include "connectors/sqlite/link.h"
#include "connectors/sqlite/sqlite.h"

typedef struct sqlite_sink {
    sql_sink base;
    sqlite_link link;
    sqlite_query asked;
    sqlite_query queries[2]; // by `is_deletion`; for a table, they have only their text
} sqlite_sink;

// A lone INTEGER PRIMARY KEY numbers itself.
static const char DESCRIBE[] =
    "SELECT name, upper(type), iif((\"notnull\" AND dflt_value IS NOT NULL) OR (pk = 1 AND "
    "upper(type) = 'INTEGER' AND max(pk) OVER () = 1), 'd', ''), '', "
    "'\"' || replace($1, '\"', '\"\"') || '\"' FROM pragma_table_xinfo($1) WHERE hidden = 0";

// By SQLite's rules for affinity, in their order. NUMERIC acts as INTEGER does.
static sql_type type_of(const char *declared) {
    static const struct {
        const char *part;
        sql_type type;
    } RULES[] = {{"INT", SQL_INTEGER}, {"CHAR", SQL_TEXT}, {"CLOB", SQL_TEXT}, {"TEXT", SQL_TEXT},
                 {"BLOB", SQL_BYTES},  {"REAL", SQL_REAL}, {"FLOA", SQL_REAL}, {"DOUB", SQL_REAL}};
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        if (strstr(declared, RULES[i].part) != nullptr) return RULES[i].type;
    }
    return *declared == '\0' || strcmp(declared, "ANY") == 0 ? SQL_ANY : SQL_INTEGER;
}

static bool sink_connect(sql_sink *base, error *err) {
    return sqlite_open(&((sqlite_sink *)base)->link, err);
}

static bool ask(sql_sink *base, const char *sql, const char *const *arguments, buffer *answer,
                error *err) {
    sqlite_sink *self = (sqlite_sink *)base;
    if (!sqlite_query_read(&self->asked, sql, nullptr, 0, err)) return false;
    sqlite3_stmt *statement = sqlite_prepare(&self->link, &self->asked.text, false, err);
    if (statement == nullptr) return false;
    for (size_t i = 0; arguments != nullptr && i < self->asked.slot_count; i++) {
        sqlite3_bind_text(statement, (int)i + 1, arguments[self->asked.slots[i].argument], -1,
                          SQLITE_STATIC);
    }
    answer->length = 0;
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            const char *cell = (const char *)sqlite3_column_text(statement, i);
            buffer_printf(answer, "%s%c", cell != nullptr ? cell : "", '\0');
        }
    }
    bool is_done = code == SQLITE_DONE || sqlite_explain(&self->link, err);
    sqlite3_reset(statement);
    return is_done;
}

static bool begin(sql_sink *base, error *err) {
    sqlite_sink *self = (sqlite_sink *)base;
    if (sqlite_has_moved(&self->link))
        return error_set(err, "%s was removed or replaced", self->link.path);
    // A kept statement would meet a change of the schema while it ran, and blame the row.
    sqlite_forget_statements(&self->link);
    self->queries[true].text.length = 0;
    return ask(base, "BEGIN IMMEDIATE", nullptr, &base->answer, err);
}

static bool prepare(sql_sink *base, sql_command *command, error *err) {
    sqlite_sink *self = (sqlite_sink *)base;
    sqlite_query *query = &self->queries[command == &base->deletion];
    bool is_read = sqlite_query_read(query, command->text, nullptr, 0, err);
    command->parameter_count = query->argument_count;
    return is_read && sqlite_prepare(&self->link, &query->text, true, err) != nullptr;
}

static void write_statement(buffer *out, const sql_table *table, const sql_row *row) {
    out->length = 0;
    if (row->is_deletion) {
        sql_write_delete(out, table);
    } else {
        sql_write_insert(out, table, "INSERT INTO", row->omitted);
    }
    buffer_append_text(out, row->is_deletion ? " = (" : " VALUES (");
    for (size_t i = 0; i < row->count; i++) {
        if (row->is_deletion || !row->omitted[i]) buffer_append_text(out, "?,");
    }
    out->data[out->length - 1] = ')';
    if (!row->is_deletion) sql_write_conflict(out, table, row->omitted, true);
}

static bool bind_columns(sqlite3_stmt *statement, const sql_table *table, const sql_row *row,
                         error *err) {
    for (size_t i = 0, bound = 0; i < row->count; i++) {
        if (!row->is_deletion && row->omitted[i]) continue;
        const sql_column *column = &table->columns[row->is_deletion ? table->keys[i] : i];
        if (!sqlite_bind(statement, bound++, &row->values[i], column->form.type, err))
            return error_wrap(err, "column \"%s\"", column->name);
    }
    return true;
}

static send_result run(sqlite_sink *self, sqlite3_stmt *statement, outgoing *event, error *err) {
    sqlite3 *db = self->link.db;
    int64_t changes = sqlite3_total_changes64(db);
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) continue;
    if (code != SQLITE_DONE) sqlite_explain(&self->link, err);
    sqlite3_reset(statement);
    if (code == SQLITE_DONE) return SEND_DONE;
    if (code != SQLITE_CONSTRAINT && code != SQLITE_MISMATCH && code != SQLITE_TOOBIG &&
        code != SQLITE_ERROR) {
        return SEND_FAILED;
    }
    outgoing_refuse(event, "%s", err->message);
    // A schema can ask for a failure to undo the whole transaction, or not even its own statement.
    bool is_intact = !sqlite3_get_autocommit(db) && sqlite3_total_changes64(db) == changes;
    return is_intact ? SEND_DONE : SEND_AGAIN;
}

static send_result put(sql_sink *base, const sql_command *command, const sql_row *row,
                       outgoing *event, error *err) {
    sqlite_sink *self = (sqlite_sink *)base;
    sqlite_query *query = &self->queries[row->is_deletion];
    if (command == nullptr && (row->has_new_shape || query->text.length == 0))
        write_statement(&query->text, &base->table, row);
    sqlite3_stmt *statement = sqlite_prepare(&self->link, &query->text, true, err);
    if (statement == nullptr) return SEND_FAILED;
    if (command != nullptr ? sqlite_query_bind(query, &self->link, statement, row->values, err)
                           : bind_columns(statement, &base->table, row, err)) {
        return run(self, statement, event, err);
    }
    outgoing_refuse(event, "%s", err->message);
    return SEND_DONE;
}

static send_result finish(sql_sink *base, error *err) {
    int unresolved = 0;
    sqlite3_db_status(((sqlite_sink *)base)->link.db, SQLITE_DBSTATUS_DEFERRED_FKS, &unresolved,
                      &(int){}, false);
    if (unresolved == 0) return SEND_DONE;
    error_set(err, "FOREIGN KEY constraint failed");
    return SEND_REFUSED;
}

static bool roll_back(sql_sink *base, error *err) {
    return sqlite3_get_autocommit(((sqlite_sink *)base)->link.db) ||
           ask(base, "ROLLBACK", nullptr, &base->answer, err);
}

static void disconnect(sql_sink *base) {
    sqlite_close(&((sqlite_sink *)base)->link);
}

static void sink_close(sql_sink *base) {
    sqlite_sink *self = (sqlite_sink *)base;
    sqlite_query_free(&self->asked);
    for (size_t i = 0; i < COUNT_OF(self->queries); i++) sqlite_query_free(&self->queries[i]);
    free(self);
}

static const sql_driver DRIVER = {
    .connect = sink_connect,
    .ask = ask,
    .begin = begin,
    .prepare = prepare,
    .put = put,
    .finish = finish,
    .roll_back = roll_back,
    .disconnect = disconnect,
    .close = sink_close,
    .type_of = type_of,
    .describe = DESCRIBE,
};

static void *sink_open(publisher_host *host, error *err) {
    connector_host *connector = (connector_host *)host->connector;
    const char *path = option_text(connector->options, "path", nullptr);
    if (!connector->may_write(connector, path, err)) return nullptr;
    sqlite_sink *self = memory_zeroed(1, sizeof *self);
    sql_sink_init(&self->base, &DRIVER, host);
    self->link = (sqlite_link){path, sql_sink_may_wait, self};
    return self;
}

static const publisher_class PUBLISHER = SQL_PUBLISHER(sink_open);
const sink_class SQLITE_SINK = SQL_SINK(PUBLISHER);
