// The rows of keyed state.
#include <stdlib.h>

#include "store/internal.h"
#include "store/keyed.h"

// Many rows to a statement halve the cost of each. It must have no way to abort, such as a NOT NULL
// value, or SQLite copies each page that it touches to a statement journal.
enum { ROWS_PER_UPSERT = 32, LOOKUPS_PER_READING = 4096 };
enum { TURN_ROWS = 4096, TURN_BYTES = 8 << 20, ROWS_AHEAD = 8 };
#define TWICE(text) text "," text
#define UPSERT(rows) \
    "INSERT OR FAIL INTO state VALUES " rows " ON CONFLICT DO UPDATE SET value = excluded.value"

void store_end_reading(store *reader) {
    error ignored;
    if (reader->is_reader && reader->lookups > 0) {
        sql_query(reader, "COMMIT", nullptr, nullptr, nullptr, &ignored);
        reader->lookups = 0;
    }
}

static bool look_up(store *self, const char *sql, const sql_value *values, sql_row_reader *read,
                    void *context, error *err) {
    pthread_mutex_lock(&self->mutex);
    if (self->lookups == LOOKUPS_PER_READING) store_end_reading(self);
    bool begun = !self->is_reader || self->lookups++ > 0 ||
                 sql_query(self, "BEGIN", nullptr, nullptr, nullptr, err);
    bool done = begun && sql_query(self, sql, values, read, context, err);
    pthread_mutex_unlock(&self->mutex);
    return done;
}

typedef struct lookup {
    buffer *value;
    bool found;
} lookup;

static void read_value(void *context, sqlite3_stmt *row) {
    lookup *result = context;
    const void *bytes = sqlite3_column_blob(row, 0);
    buffer_append(result->value, bytes, (size_t)sqlite3_column_bytes(row, 0));
    result->found = true;
}

bool store_get_row(store *self, int64_t keyspace, const char *key, size_t length, buffer *value,
                   bool *found, error *err) {
    lookup result = {value, false};
    value->length = 0;
    bool read =
        look_up(self, "SELECT value FROM state WHERE keyspace = ? AND key = ?",
                SQL_VALUES(SQL_INTEGER(keyspace), SQL_BLOB(key, length)), read_value, &result, err);
    *found = result.found;
    return read;
}

typedef struct scan {
    row_visitor *visit;
    void *context;
} scan;

static void read_row(void *context, sqlite3_stmt *row) {
    const scan *request = context;
    state_row found = {.key = sqlite3_column_blob(row, 0), .value = sqlite3_column_blob(row, 1)};
    found.key_length = (uint32_t)sqlite3_column_bytes(row, 0);
    found.value_length = (uint32_t)sqlite3_column_bytes(row, 1);
    if (found.key == nullptr) found.key = "";
    request->visit(request->context, &found);
}

bool store_scan_rows(store *self, int64_t keyspace, const buffer *from, size_t limit,
                     bool committed, row_visitor *visit, void *context, error *err) {
    static const char LATEST[] =
        "SELECT key, value FROM state WHERE keyspace = ?1 AND key >= ?2 ORDER BY key LIMIT ?3";
    static const char COMMITTED[] =
        "SELECT key, value FROM state WHERE keyspace = ?1 AND key >= ?2 AND NOT EXISTS"
        " (SELECT 1 FROM replaced_state AS old WHERE old.keyspace = ?1 AND old.key = state.key)"
        " UNION ALL SELECT key, value FROM replaced_state"
        " WHERE keyspace = ?1 AND key >= ?2 AND value IS NOT NULL ORDER BY key LIMIT ?3";
    return look_up(
        self, committed ? COMMITTED : LATEST,
        SQL_VALUES(SQL_INTEGER(keyspace), SQL_BLOB(from->data, from->length), SQL_INTEGER(limit)),
        read_row, &(scan){visit, context}, err);
}

static bool upsert(store *self, const sorted_row *rows, size_t count, error *err) {
    sql_value values[3 * ROWS_PER_UPSERT + 1];
    for (size_t i = 0; i < count; i++) {
        const state_row *row = rows[i].row;
        values[3 * i] = SQL_INTEGER(row->keyspace);
        values[3 * i + 1] = SQL_BLOB(row->key, row->key_length);
        values[3 * i + 2] = SQL_BLOB(row->value, row->value_length);
    }
    values[3 * count] = (sql_value){};
    return sql_change(
        self, count == 1 ? UPSERT("(?,?,?)") : UPSERT(TWICE(TWICE(TWICE(TWICE(TWICE("(?,?,?)")))))),
        values, err);
}

static bool change_row(store *self, const char *sql, const state_row *row, error *err) {
    return sql_change(self, sql,
                      SQL_VALUES(SQL_INTEGER(row->keyspace), SQL_BLOB(row->key, row->key_length)),
                      err);
}

// In key order, each page is touched once.
static bool put_sorted(store *self, const sorted_row *sorted, size_t count, bool provisional,
                       error *err) {
    static const char KEEP_ASIDE[] =
        "INSERT OR IGNORE INTO replaced_state"
        " VALUES (?1, ?2, (SELECT value FROM state WHERE keyspace = ?1 AND key = ?2))";
    static const char DELETE[] = "DELETE FROM state WHERE keyspace = ? AND key = ?";
    sorted_row waiting[ROWS_PER_UPSERT];
    size_t waiting_count = 0;
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        const state_row *row = sorted[i].row;
        if (i + 2 < count) __builtin_prefetch(sorted[i + 2].row);
        if (i + 1 < count) __builtin_prefetch(sorted[i + 1].row->key);
        done = !provisional || change_row(self, KEEP_ASIDE, row, err);
        if (row->value == nullptr) done = done && change_row(self, DELETE, row, err);
        if (row->value != nullptr) waiting[waiting_count++] = sorted[i];
        if (waiting_count == ROWS_PER_UPSERT) {
            done = done && upsert(self, waiting, waiting_count, err);
            waiting_count = 0;
        }
    }
    for (size_t i = 0; done && i < waiting_count; i++) done = upsert(self, &waiting[i], 1, err);
    return done;
}

bool store_put_rows(store *self, const state_row *rows, size_t count, bool provisional,
                    error *err) {
    sorted_row *sorted = rows_in_order(rows, count);
    bool done = put_sorted(self, sorted, count, provisional, err);
    free(sorted);
    return done;
}

static size_t end_of_turn(const sorted_row *sorted, size_t start, size_t count) {
    size_t end = start;
    for (size_t bytes = 0; end < count && end - start < TURN_ROWS && bytes < TURN_BYTES; end++) {
        if (end + ROWS_AHEAD < count) __builtin_prefetch(sorted[end + ROWS_AHEAD].row);
        bytes += sorted[end].row->key_length + sorted[end].row->value_length;
    }
    return end;
}

// Provisional rows cost more than twice as much, so a writer that is alone does without them.
bool store_put_rows_fairly(store *self, const state_row *rows, size_t count, bool *provisional,
                           error *err) {
    sorted_row *sorted = rows_in_order(rows, count);
    bool takes_turns = false;
    bool done = true;
    for (size_t at = 0; done && at < count;) {
        size_t end = end_of_turn(sorted, at, count);
        done = put_sorted(self, sorted + at, end - at, *provisional, err);
        at = end;
        if (!done || at == count || !(takes_turns || lock_is_wanted(self))) continue;
        done = store_give_way(self, *provisional, err);
        if (!*provisional) at = 0;
        takes_turns = *provisional = true;
    }
    free(sorted);
    return done;
}

bool store_confirm_rows(store *self, const char *pipeline, error *err) {
    return sql_change(self, "DELETE FROM replaced_state WHERE " OF_PIPELINE,
                      SQL_VALUES(SQL_TEXT(pipeline)), err);
}

bool store_undo_rows(store *self, const char *pipeline, error *err) {
    const sql_value *name = SQL_VALUES(SQL_TEXT(pipeline));
    return sql_change(
               self,
               "DELETE FROM state WHERE (keyspace, key) IN"
               " (SELECT keyspace, key FROM replaced_state WHERE value IS NULL AND " OF_PIPELINE
               ")",
               name, err) &&
           sql_change(self,
                      "INSERT OR REPLACE INTO state"
                      " SELECT * FROM replaced_state WHERE value IS NOT NULL AND " OF_PIPELINE,
                      name, err) &&
           store_confirm_rows(self, pipeline, err);
}
