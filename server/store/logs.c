// Logs of batches, by name.
#include "base/clock.h"
#include "store/internal.h"

bool store_append(store *self, const char *log, const char *data, size_t length, size_t count,
                  error *err) {
    if (count == 0) return true;
    return sql_change(self,
                      "INSERT INTO logs (name, next_event) VALUES (?1, ?2)"
                      " ON CONFLICT (name) DO UPDATE SET next_event = next_event + ?2",
                      SQL_VALUES(SQL_TEXT(log), SQL_INTEGER(count)), err) &&
           sql_change(self,
                      "INSERT INTO batches (log, first_event, events, appended_ms, data)"
                      " SELECT id, next_event - ?2, ?2, ?3, ?4 FROM logs WHERE name = ?1",
                      SQL_VALUES(SQL_TEXT(log), SQL_INTEGER(count), SQL_INTEGER(clock_wall_ms()),
                                 SQL_BLOB(data, length)),
                      err);
}

typedef struct log_cursor {
    int64_t next_event;
    buffer data;
} log_cursor;

static void read_batch(void *context, sqlite3_stmt *row) {
    log_cursor *cursor = context;
    cursor->next_event = sqlite3_column_int64(row, 0);
    const void *data = sqlite3_column_blob(row, 1);
    buffer_append(&cursor->data, data, (size_t)sqlite3_column_bytes(row, 1));
}

// Leaves `next_event` as it is at the end of the log.
static bool next_batch(store *self, const char *log, log_cursor *cursor, error *err) {
    cursor->data.length = 0;
    pthread_mutex_lock(&self->mutex);
    bool read = sql_query(self,
                          "SELECT first_event + events, data FROM batches"
                          " WHERE log = (SELECT id FROM logs WHERE name = ?) AND first_event >= ?"
                          " ORDER BY first_event LIMIT 1",
                          SQL_VALUES(SQL_TEXT(log), SQL_INTEGER(cursor->next_event)), read_batch,
                          cursor, err);
    pthread_mutex_unlock(&self->mutex);
    return read;
}

bool store_read_log(store *self, const char *log, store_visitor *visit, void *context, error *err) {
    log_cursor cursor = {};
    bool going = true;
    while (going) {
        int64_t before = cursor.next_event;
        going = next_batch(self, log, &cursor, err);
        if (cursor.next_event == before) break;
        going = going && visit(context, buffer_text(&cursor.data), cursor.data.length, err);
    }
    buffer_free(&cursor.data);
    return going;
}
