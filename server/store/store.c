// Opening, closing and transactions.
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "store/internal.h"

// Debian's SQLite overwrites whatever is deleted unless told otherwise.
static const char WRITER_SETTINGS[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
    "PRAGMA journal_size_limit = 67108864;";

static bool is_missing(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static bool open_reader(store *self, error *err) {
    if (is_missing(self->path)) {
        return error_set(err, "there is no neap data in %s; name the directory with --data",
                         self->directory);
    }
    return sql_connect(self, self->path, SQLITE_OPEN_READONLY, err) &&
           schema_check(self, STORE_READ, err);
}

static bool open_writer(store *self, error *err) {
    if (!files_make_directory(self->directory, 0700, true)) {
        return error_system(err, "cannot make the data directory \"%s\"", self->directory);
    }
    if (!lock_open(self, err) || !lock_writing(self, err)) return false;
    bool opened = (!is_missing(self->path) || schema_create(self, err)) &&
                  sql_connect(self, self->path, SQLITE_OPEN_READWRITE, err) &&
                  schema_check(self, STORE_WRITE, err) && sql_script(self, WRITER_SETTINGS, err);
    if (!opened) sql_disconnect(self);
    unlock_writing(self);
    return opened;
}

store *store_open(const char *directory, store_mode mode, error *err) {
    store *self = memory_zeroed(1, sizeof *self);
    self->directory = text_copy(directory);
    // SQLite reads a name that starts with "file:" as a URI.
    bool like_uri = strncmp(directory, "file:", strlen("file:")) == 0;
    self->path = text_format("%s%s/neap.db", like_uri ? "./" : "", directory);
    self->lock_fd = -1;
    self->mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    if (mode == STORE_WRITE ? open_writer(self, err) : open_reader(self, err)) return self;
    store_close(self);
    return NULL;
}

void store_close(store *self) {
    if (self == NULL) return;
    error ignored;
    // The last connection to close runs a WAL checkpoint, which is only safe under the lock.
    if (self->db != NULL && (self->lock_fd < 0 || !lock_writing(self, &ignored))) {
        sqlite3_db_config(self->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    }
    sql_disconnect(self);
    if (self->lock_fd >= 0) close(self->lock_fd);
    pthread_mutex_destroy(&self->mutex);
    free(self->statements);
    free(self->path);
    free(self->directory);
    free(self);
}

static void end_transaction(store *self) {
    error ignored;
    if (!sqlite3_get_autocommit(self->db)) sql_change(self, "ROLLBACK", NULL, &ignored);
    unlock_writing(self);
    pthread_mutex_unlock(&self->mutex);
}

bool store_begin(store *self, error *err) {
    if (self->lock_fd < 0) return error_set(err, "%s is open for reading only", self->path);
    pthread_mutex_lock(&self->mutex);
    if (lock_writing(self, err) && sql_query(self, "BEGIN IMMEDIATE", NULL, NULL, NULL, err)) {
        return true;
    }
    end_transaction(self);
    return false;
}

bool store_commit(store *self, error *err) {
    bool committed = sql_change(self, "COMMIT", NULL, err);
    end_transaction(self);
    return committed;
}

void store_rollback(store *self) {
    end_transaction(self);
}
