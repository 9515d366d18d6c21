#include "store/catalog.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "store/internal.h"
#include "store/letters.h"

typedef struct catalog_visit {
    catalog_visitor *visit;
    void *context;
} catalog_visit;

static void read_pipeline(void *context, sqlite3_stmt *row) {
    const catalog_visit *request = context;
    request->visit(request->context, (const char *)sqlite3_column_text(row, 0),
                   sqlite3_column_int64(row, 1), sqlite3_column_int(row, 2));
}

bool store_list_pipelines(store *self, catalog_visitor *visit, void *context, error *err) {
    return sql_read(self, "SELECT name, version, paused FROM pipelines WHERE version IS NOT NULL",
                    nullptr, read_pipeline, &(catalog_visit){visit, context}, err);
}

static void digest_row(void *context, sqlite3_stmt *row) {
    uint64_t *digest = context;
    const void *bytes = sqlite3_column_blob(row, 0);
    *digest = XXH3_64bits_withSeed(bytes, (size_t)sqlite3_column_bytes(row, 0), *digest);
}

bool store_digest_positions(store *self, const char *pipeline, uint64_t *digest, error *err) {
    *digest = 0;
    return sql_read(self,
                    "SELECT value FROM notes WHERE pipeline = ? AND owner GLOB 'source/*'"
                    " ORDER BY owner, key",
                    SQL_VALUES(SQL_TEXT(pipeline)), digest_row, digest, err);
}

static bool change_each(store *self, const char *const *statements, size_t count, const char *name,
                        error *err) {
    for (size_t i = 0; i < count; i++) {
        if (!sql_change(self, statements[i], SQL_VALUES(SQL_TEXT(name)), err)) return false;
    }
    return true;
}

bool store_set_paused(store *self, const char *pipeline, bool paused, error *err) {
    return store_begin(self, err) &&
           store_end(self,
                     sql_change(self, "UPDATE pipelines SET paused = ? WHERE name = ?",
                                SQL_VALUES(SQL_INTEGER(paused), SQL_TEXT(pipeline)), err),
                     err);
}

bool store_clear_state(store *self, const char *pipeline, error *err) {
    static const char *const STATEMENTS[] = {
        "DELETE FROM state WHERE " OF_PIPELINE,
        "DELETE FROM replaced_state WHERE " OF_PIPELINE,
        "DELETE FROM journal WHERE pipeline = ?",
        "DELETE FROM notes WHERE pipeline = ? AND owner GLOB 'time/*'",
    };
    return change_each(self, STATEMENTS, COUNT_OF(STATEMENTS), pipeline, err);
}

// The key of a partition's time is its source's name, a line end, and its own name.
bool store_clear_times(store *self, const char *pipeline, const char *source, error *err) {
    return sql_change(self,
                      "DELETE FROM notes WHERE pipeline = ?1 AND owner GLOB 'time/*' AND"
                      " (instr(key, x'0a') = 0 OR instr(key, CAST(?2 || char(10) AS BLOB)) = 1)",
                      SQL_VALUES(SQL_TEXT(pipeline), SQL_TEXT(source)), err);
}

#define IS_OUTBOX "instr(name, 'outbox/' || ? || '/') = 1"

static bool purge_pipeline(store *self, const char *pipeline, error *err) {
    static const char EMPTY_OUTBOXES[] =
        "DELETE FROM batches WHERE log IN (SELECT id FROM logs WHERE " IS_OUTBOX ")";
    static const char DELETE_OUTBOXES[] = "DELETE FROM logs WHERE " IS_OUTBOX;
    static const char *const BY_PIPELINE[] = {
        EMPTY_OUTBOXES,
        DELETE_OUTBOXES,
        "DELETE FROM keyspaces WHERE pipeline = ?",
        "DELETE FROM notes WHERE pipeline = ?",
        "DELETE FROM versions WHERE pipeline = ?",
        "DELETE FROM pipelines WHERE name = ?",
    };
    static const char *const BY_LOG[] = {
        "DELETE FROM batches WHERE log = (SELECT id FROM logs WHERE name = ?)",
        "DELETE FROM logs WHERE name = ?",
    };
    char *dead_log = dead_letter_log(pipeline);
    bool purged = store_clear_state(self, pipeline, err) &&
                  change_each(self, BY_PIPELINE, COUNT_OF(BY_PIPELINE), pipeline, err) &&
                  change_each(self, BY_LOG, COUNT_OF(BY_LOG), dead_log, err);
    free(dead_log);
    return purged;
}

bool store_remove_pipeline(store *self, const char *pipeline, bool purge, error *err) {
    if (!store_begin(self, err)) return false;
    bool removed =
        purge ? purge_pipeline(self, pipeline, err)
              : sql_change(self, "UPDATE pipelines SET version = NULL, paused = 0 WHERE name = ?",
                           SQL_VALUES(SQL_TEXT(pipeline)), err);
    return store_end(self, removed, err);
}
