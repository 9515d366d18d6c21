#include "store/versions.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "store/internal.h"

enum { KEPT_VERSIONS = 100 };

void script_version_free(script_version *self) {
    free(self->path);
    free(self->directory);
    buffer_free(&self->text);
    notes_free(&self->modules);
    notes_free(&self->parameters);
    notes_free(&self->uses);
    *self = (script_version){};
}

bool store_version_numbers(store *self, const char *pipeline, int64_t *current, int64_t *highest,
                           error *err) {
    const sql_value *name = SQL_VALUES(SQL_TEXT(pipeline));
    *current = *highest = 0;
    pthread_mutex_lock(&self->mutex);
    bool read =
        sql_integer(self, "SELECT version FROM pipelines WHERE name = ?", name, current, err) &&
        sql_integer(self, "SELECT max(number) FROM versions WHERE pipeline = ?", name, highest,
                    err);
    pthread_mutex_unlock(&self->mutex);
    return read;
}

static void read_version(void *context, sqlite3_stmt *row) {
    script_version *out = context;
    buffer *const blobs[] = {&out->text, &out->modules.packed, &out->parameters.packed,
                             &out->uses.packed};
    out->parent = sqlite3_column_int64(row, 0);
    out->path = text_copy((const char *)sqlite3_column_text(row, 1));
    out->directory = text_copy((const char *)sqlite3_column_text(row, 2));
    for (int i = 0; i < (int)COUNT_OF(blobs); i++) {
        const void *bytes = sqlite3_column_blob(row, 3 + i);
        buffer_append(blobs[i], bytes, (size_t)sqlite3_column_bytes(row, 3 + i));
    }
    out->is_sealed = sqlite3_column_int(row, 3 + COUNT_OF(blobs)) != 0;
}

static void unseal(const store *self, script_version *version) {
    seal_key key;
    version->lacks_key = !seal_read_key(self, &key) || !seal_open(&key, &version->text) ||
                         !seal_open(&key, &version->modules.packed) ||
                         !seal_open(&key, &version->parameters.packed);
    if (version->lacks_key)
        version->text.length = version->modules.packed.length = version->parameters.packed.length =
            0;
}

bool store_get_version(store *self, const char *pipeline, int64_t number, script_version *out,
                       error *err) {
    out->number = number;
    pthread_mutex_lock(&self->mutex);
    bool read =
        sql_query(self,
                  "SELECT parent, path, directory, text, modules, parameters, uses, sealed"
                  " FROM versions WHERE pipeline = ? AND number = ?",
                  SQL_VALUES(SQL_TEXT(pipeline), SQL_INTEGER(number)), read_version, out, err);
    pthread_mutex_unlock(&self->mutex);
    if (read && out->is_sealed) unseal(self, out);
    return read &&
           (out->path != nullptr || error_set(err, "%s has no such version; the last %d are kept",
                                              pipeline, KEPT_VERSIONS));
}

#define SQL_BUFFER(bytes) SQL_BLOB((bytes).data, (bytes).length)

static bool put_as_it_is(store *self, const char *pipeline, const script_version *version,
                         error *err) {
    const sql_value *numbered = SQL_VALUES(SQL_TEXT(pipeline), SQL_INTEGER(version->number));
    return sql_change(
               self, "INSERT OR IGNORE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
               SQL_VALUES(SQL_TEXT(pipeline), SQL_INTEGER(version->number),
                          SQL_INTEGER(version->parent), SQL_INTEGER(clock_wall_ms()),
                          SQL_TEXT(version->path), SQL_TEXT(version->directory),
                          SQL_BUFFER(version->uses.packed), SQL_BUFFER(version->parameters.packed),
                          SQL_BUFFER(version->text), SQL_BUFFER(version->modules.packed),
                          SQL_INTEGER(version->is_sealed)),
               err) &&
           sql_change(self, "UPDATE pipelines SET version = ?2 WHERE name = ?1", numbered, err) &&
           sql_change(self, "DELETE FROM versions WHERE pipeline = ? AND number <= ?",
                      SQL_VALUES(SQL_TEXT(pipeline), SQL_INTEGER(version->number - KEPT_VERSIONS)),
                      err);
}

bool store_put_version(store *self, const char *pipeline, const script_version *version,
                       error *err) {
    if (!version->is_sealed) return put_as_it_is(self, pipeline, version, err);
    script_version sealed = *version;
    seal_key key;
    sealed.text = sealed.modules.packed = sealed.parameters.packed = (buffer){};
    bool written = seal_provide_key(self, &key, err) &&
                   seal_bytes(&key, &version->text, &sealed.text, err) &&
                   seal_bytes(&key, &version->modules.packed, &sealed.modules.packed, err) &&
                   seal_bytes(&key, &version->parameters.packed, &sealed.parameters.packed, err) &&
                   put_as_it_is(self, pipeline, &sealed, err);
    buffer_free(&sealed.text);
    buffer_free(&sealed.modules.packed);
    buffer_free(&sealed.parameters.packed);
    return written;
}
