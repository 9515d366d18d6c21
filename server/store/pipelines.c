// Pipelines by name, and the notes of their connectors.
#include "store/internal.h"

// Gives 0 for a name that is not there.
static bool find_pipeline(store *self, const char *pipeline, int64_t *id, error *err) {
    *id = 0;
    pthread_mutex_lock(&self->mutex);
    bool read = sql_integer(self, "SELECT id FROM pipelines WHERE name = ?",
                            SQL_VALUES(SQL_TEXT(pipeline)), id, err);
    pthread_mutex_unlock(&self->mutex);
    return read;
}

static bool add_pipeline(store *self, const char *pipeline, int64_t *id, error *err) {
    if (!store_begin(self, err)) return false;
    if (sql_change(self, "INSERT INTO pipelines (name) VALUES (?) ON CONFLICT DO NOTHING",
                   SQL_VALUES(SQL_TEXT(pipeline)), err) &&
        find_pipeline(self, pipeline, id, err)) {
        return store_commit(self, err);
    }
    store_rollback(self);
    return false;
}

// A new name needs no sync of its own: the first commit that depends on it syncs the same WAL.
bool store_claim(store *self, const char *pipeline, error *err) {
    int64_t id = 0;
    pthread_mutex_lock(&self->mutex);
    bool added = sql_script(self, "PRAGMA synchronous = NORMAL", err) &&
                 add_pipeline(self, pipeline, &id, err);
    bool restored = sql_script(self, "PRAGMA synchronous = FULL", err);
    pthread_mutex_unlock(&self->mutex);
    return added && restored && lock_pipeline(self, id, pipeline, err);
}

bool store_knows(store *self, const char *pipeline, bool *known, error *err) {
    int64_t id;
    bool read = find_pipeline(self, pipeline, &id, err);
    *known = id != 0;
    return read;
}

bool store_load_notes(store *self, const char *pipeline, const char *owner, notes *out,
                      error *err) {
    pthread_mutex_lock(&self->mutex);
    bool read = sql_query(
        self, "SELECT key, value FROM notes WHERE pipeline = ? AND owner = ? ORDER BY key",
        SQL_VALUES(SQL_TEXT(pipeline), SQL_TEXT(owner)), sql_read_note, out, err);
    pthread_mutex_unlock(&self->mutex);
    return read;
}

static bool put_note(store *self, const char *pipeline, const char *owner, const note *change,
                     error *err) {
    sql_value key = SQL_BLOB(change->key, strlen(change->key));
    if (change->value == nullptr) {
        return sql_change(self, "DELETE FROM notes WHERE pipeline = ? AND owner = ? AND key = ?",
                          SQL_VALUES(SQL_TEXT(pipeline), SQL_TEXT(owner), key), err);
    }
    sql_value value = SQL_BLOB(change->value, change->length);
    return sql_change(self,
                      "INSERT INTO notes (pipeline, owner, key, value) VALUES (?, ?, ?, ?)"
                      " ON CONFLICT DO UPDATE SET value = excluded.value",
                      SQL_VALUES(SQL_TEXT(pipeline), SQL_TEXT(owner), key, value), err);
}

bool store_put_notes(store *self, const char *pipeline, const char *owner, const notes *changes,
                     error *err) {
    note change;
    for (size_t cursor = 0; notes_next(changes, &cursor, &change);) {
        if (!put_note(self, pipeline, owner, &change, err)) return false;
    }
    return true;
}
