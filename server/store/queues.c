#include "store/queues.h"

#include "base/clock.h"
#include "store/internal.h"

#define QUEUE_LOG "logs.name = 'queue/' || ?1"
// Joins a log to its batches from the one that holds ?2, or what is kept if that is later.
#define BATCHES_FROM                                                       \
    " batches.log = logs.id AND first_event + events > max(?2, kept_from)" \
    " AND first_event >= coalesce((SELECT max(first_event) FROM batches"   \
    "  WHERE log = logs.id AND first_event <= max(?2, kept_from)), 0)"

const char *store_directory(const store *self) {
    return self->directory;
}

static bool hand_over(sqlite3_stmt *row, batch_taker *take, void *context) {
    const void *data = sqlite3_column_blob(row, 4);
    stored_batch facts = {sql_count_at(row, 0), sql_count_at(row, 1), sql_count_at(row, 2),
                          sql_count_at(row, 3), (size_t)sqlite3_column_bytes(row, 4)};
    return take(context, facts, data);
}

bool store_fetch_queue(store *self, const char *queue, uint64_t from_eid, batch_taker *take,
                       void *context, error *err) {
    pthread_mutex_lock(&self->mutex);
    sqlite3_stmt *rows =
        sql_start(self,
                  "SELECT first_event, events, preceding, kept_from, data FROM logs JOIN batches"
                  " ON" BATCHES_FROM " WHERE " QUEUE_LOG " ORDER BY first_event",
                  SQL_VALUES(SQL_TEXT(queue), SQL_INTEGER(from_eid)), err);
    int status = SQLITE_DONE;
    for (bool wants_more = rows != nullptr; wants_more;) {
        status = sqlite3_step(rows);
        wants_more = status == SQLITE_ROW && hand_over(rows, take, context);
    }
    bool fetched = rows != nullptr && sql_finish(self, rows, status, err);
    pthread_mutex_unlock(&self->mutex);
    return fetched;
}

static void read_extent(void *out, sqlite3_stmt *row) {
    *(queue_extent *)out = (queue_extent){true, sql_count_at(row, 0), sql_count_at(row, 1),
                                          sql_count_at(row, 2), sql_count_at(row, 3)};
}

bool store_measure_queue(store *self, const char *queue, uint64_t from_eid, queue_extent *out,
                         error *err) {
    *out = (queue_extent){};
    return sql_read(self,
                    "SELECT next_event, bytes, max(first_event, ?2, kept_from),"
                    " appended - preceding - (max(first_event, ?2, kept_from) - first_event)"
                    " FROM logs LEFT JOIN batches ON" BATCHES_FROM " WHERE " QUEUE_LOG
                    " ORDER BY first_event LIMIT 1",
                    SQL_VALUES(SQL_TEXT(queue), SQL_INTEGER(from_eid)), read_extent, out, err);
}

bool store_list_queues(store *self, notes *out, error *err) {
    return sql_read(self,
                    "SELECT substr(name, 7), '' FROM logs WHERE name GLOB 'queue/*' ORDER BY name",
                    nullptr, sql_read_note, out, err);
}

// The join lets it skip the many notes that other connectors may have.
bool store_list_readers(store *self, const char *queue, notes *out, error *err) {
    return sql_read(self,
                    "SELECT name, value FROM pipelines CROSS JOIN notes ON pipeline = name"
                    " AND owner GLOB 'source/queue/*' AND key = ? ORDER BY name",
                    SQL_VALUES(SQL_BLOB(queue, strlen(queue))), sql_read_note, out, err);
}

bool store_append_queue(store *self, const char *queue, const char *data, size_t length,
                        size_t count, uint64_t least_eid, uint64_t *first_eid, error *err) {
    int64_t next_eid = 0;
    bool appended =
        sql_change(self,
                   "INSERT INTO logs (name, next_event, appended, bytes)"
                   " VALUES ('queue/' || ?1, ?2 + ?3, ?3, ?4) ON CONFLICT (name) DO UPDATE SET"
                   " next_event = max(next_event, ?2) + ?3, appended = appended + ?3,"
                   " bytes = bytes + ?4",
                   SQL_VALUES(SQL_TEXT(queue), SQL_INTEGER(least_eid), SQL_INTEGER(count),
                              SQL_INTEGER(length)),
                   err) &&
        sql_integer(self, "SELECT next_event FROM logs WHERE " QUEUE_LOG,
                    SQL_VALUES(SQL_TEXT(queue)), &next_eid, err);
    *first_eid = (uint64_t)next_eid - count;
    if (!appended || count == 0) return appended;
    return sql_change(self,
                      "INSERT INTO batches (log, first_event, events, appended_ms, preceding, data)"
                      " VALUES ((SELECT id FROM logs WHERE " QUEUE_LOG
                      "), ?2, ?3, ?5,"
                      " (SELECT appended - ?3 FROM logs WHERE " QUEUE_LOG "), ?4)",
                      SQL_VALUES(SQL_TEXT(queue), SQL_INTEGER(*first_eid), SQL_INTEGER(count),
                                 SQL_BLOB(data, length), SQL_INTEGER(clock_wall_ms())),
                      err);
}

// The oldest batches that are wholly trimmed.
#define DOOMED                                                           \
    "(SELECT batches.id FROM logs JOIN batches ON batches.log = logs.id" \
    " AND first_event < kept_from AND first_event + events <= kept_from" \
    " WHERE " QUEUE_LOG " ORDER BY first_event LIMIT 256)"

bool store_trim_queue(store *self, const char *queue, uint64_t before_eid, bool *has_more,
                      error *err) {
    const sql_value *name = SQL_VALUES(SQL_TEXT(queue));
    bool trimmed =
        sql_change(
            self,
            "UPDATE logs SET kept_from = max(kept_from, min(?2, next_event)) WHERE " QUEUE_LOG,
            SQL_VALUES(SQL_TEXT(queue), SQL_INTEGER(before_eid)), err) &&
        sql_change(self,
                   "UPDATE logs SET bytes = bytes - (SELECT coalesce(sum(length(data)), 0)"
                   " FROM batches WHERE id IN " DOOMED ") WHERE " QUEUE_LOG,
                   name, err) &&
        sql_change(self, "DELETE FROM batches WHERE id IN " DOOMED, name, err);
    int64_t left = 0;
    trimmed = trimmed && sql_integer(self, "SELECT EXISTS " DOOMED, name, &left, err);
    *has_more = trimmed && left > 0;
    return trimmed;
}

bool store_shrink(store *self, bool *has_more, error *err) {
    int64_t free_pages = 0;
    bool shrunk = sql_change(self, "PRAGMA incremental_vacuum(2048)", nullptr, err) &&
                  sql_integer(self, "PRAGMA freelist_count", nullptr, &free_pages, err);
    *has_more = free_pages > 0;
    return shrunk;
}
