#include "store/outboxes.h"

#include "base/clock.h"
#include "base/memory.h"
#include "store/internal.h"

char *outbox_log(const char *pipeline, const char *owner) {
    return text_format("outbox/%s/%s", pipeline, owner);
}

static void read_extent(void *out, sqlite3_stmt *row) {
    *(outbox_extent *)out = (outbox_extent){sqlite3_column_int64(row, 0), sql_count_at(row, 1),
                                            sql_count_at(row, 2), sql_count_at(row, 3)};
}

bool store_measure_outbox(store *self, const char *name, outbox_extent *out, error *err) {
    *out = (outbox_extent){};
    return sql_read(self,
                    "SELECT logs.id, kept_from, coalesce(max(first_event + events), kept_from),"
                    " sum(weight) FROM logs LEFT JOIN batches ON log = logs.id WHERE name = ?"
                    " GROUP BY logs.id",
                    SQL_VALUES(SQL_TEXT(name)), read_extent, out, err);
}

bool store_list_backlogs(store *self, const char *pipeline, notes *out, error *err) {
    return sql_read(self,
                    "SELECT substr(name, length(?1) + 9), '' FROM logs"
                    " WHERE instr(name, 'outbox/' || ?1 || '/') = 1"
                    " AND EXISTS (SELECT 1 FROM batches WHERE log = logs.id)",
                    SQL_VALUES(SQL_TEXT(pipeline)), sql_read_note, out, err);
}

typedef struct fetching {
    outbox_batch *facts;
    buffer *data;
} fetching;

static void read_batch(void *context, sqlite3_stmt *row) {
    const fetching *into = context;
    *into->facts = (outbox_batch){sql_count_at(row, 0), sql_count_at(row, 1), sql_count_at(row, 2)};
    const void *data = sqlite3_column_blob(row, 3);
    buffer_append(into->data, data, (size_t)sqlite3_column_bytes(row, 3));
}

bool store_fetch_outbox(store *self, int64_t log, uint64_t number, outbox_batch *out, buffer *data,
                        error *err) {
    *out = (outbox_batch){};
    data->length = 0;
    return sql_read(self,
                    "SELECT first_event, events, weight, data FROM batches"
                    " WHERE log = ?1 AND first_event + events > ?2 AND first_event ="
                    " (SELECT max(first_event) FROM batches WHERE log = ?1 AND first_event <= ?2)",
                    SQL_VALUES(SQL_INTEGER(log), SQL_INTEGER(number)), read_batch,
                    &(fetching){out, data}, err);
}

bool store_create_outbox(store *self, const char *name, error *err) {
    return sql_change(self,
                      "INSERT INTO logs (name, next_event) VALUES (?, 0) ON CONFLICT DO NOTHING",
                      SQL_VALUES(SQL_TEXT(name)), err);
}

bool store_append_outbox(store *self, int64_t log, const outbox_batch *facts, const buffer *data,
                         error *err) {
    return sql_change(self,
                      "INSERT INTO batches (log, first_event, events, appended_ms, weight, data)"
                      " VALUES (?, ?, ?, ?, ?, ?)",
                      SQL_VALUES(SQL_INTEGER(log), SQL_INTEGER(facts->first),
                                 SQL_INTEGER(facts->count), SQL_INTEGER(clock_wall_ms()),
                                 SQL_INTEGER(facts->weight), SQL_BLOB(data->data, data->length)),
                      err);
}

bool store_trim_outbox(store *self, int64_t log, uint64_t delivered, error *err) {
    const sql_value *values = SQL_VALUES(SQL_INTEGER(log), SQL_INTEGER(delivered));
    return sql_change(self, "UPDATE logs SET kept_from = max(kept_from, ?2) WHERE id = ?1", values,
                      err) &&
           sql_change(self,
                      "DELETE FROM batches"
                      " WHERE log = ?1 AND first_event < ?2 AND first_event + events <= ?2",
                      values, err);
}
