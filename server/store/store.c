// Opening, closing and transactions.
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "store/catalog.h"
#include "store/internal.h"
#include "store/keyed.h"

// Debian's SQLite overwrites whatever is deleted unless told otherwise.
static const char WRITER_SETTINGS[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
    "PRAGMA journal_size_limit = 67108864;";

static bool is_missing(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

bool store_owns_path(const char *path) {
    static const char *const NAMES[] = {"neap.db",         "neap.db-wal", "neap.db-shm",
                                        "neap.db-journal", "neap.lock",   SEAL_KEY_FILE};
    char *real = realpath(path, nullptr);
    const char *whole = real != nullptr ? real : path;
    const char *slash = strrchr(whole, '/');
    const char *name = slash != nullptr ? slash + 1 : whole;
    bool owned = false;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (strcmp(name, NAMES[i]) != 0) continue;
        char *lock = text_format("%.*sneap.lock", (int)(name - whole), whole);
        owned = !is_missing(lock);
        free(lock);
    }
    free(real);
    return owned;
}

static bool open_reader(store *self, error *err) {
    if (is_missing(self->path)) {
        return error_set(err, "there is no neap data in %s; name the directory with --data",
                         self->directory);
    }
    return sql_connect(self, self->path, SQLITE_OPEN_READONLY, err) &&
           schema_check(self, STORE_READ, err);
}

// SQLite's own checkpoint does not wait for readers. Workers are nearly always reading, so the log
// would never start over.
static int on_logged(void *context, sqlite3 *db, const char *name, int pages) {
    enum { CHECKPOINT_PAGES = 1000, READER_WAIT_MS = 100 };
    (void)context;
    if (pages < CHECKPOINT_PAGES) return SQLITE_OK;
    sqlite3_busy_timeout(db, READER_WAIT_MS);
    sqlite3_wal_checkpoint_v2(db, name, SQLITE_CHECKPOINT_RESTART, nullptr, nullptr);
    sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
    return SQLITE_OK;
}

static bool open_writer(store *self, bool for_server, error *err) {
    if (!files_make_directory(self->directory, 0700, true)) {
        return error_system(err, "cannot make the data directory \"%s\"", self->directory);
    }
    if (!lock_open(self, err) || (for_server && !lock_server(self, err)) ||
        !lock_writing(self, err)) {
        return false;
    }
    bool opened = (!is_missing(self->path) || schema_create(self, err)) &&
                  sql_connect(self, self->path, SQLITE_OPEN_READWRITE, err) &&
                  schema_check(self, STORE_WRITE, err) && sql_script(self, WRITER_SETTINGS, err);
    if (opened) sqlite3_wal_hook(self->db, on_logged, nullptr);
    if (!opened) sql_disconnect(self);
    unlock_writing(self);
    return opened;
}

static store *new_store(void) {
    store *self = memory_zeroed(1, sizeof *self);
    self->lock_fd = -1;
    self->mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    return self;
}

store *store_open_scratch(error *err) {
    store *self = new_store();
    self->is_scratch = true;
    self->path = text_copy("the temporary file for state and outboxes (in TMPDIR or /var/tmp)");
    if (sql_connect(self, "", SQLITE_OPEN_READWRITE, err) && schema_fill(self, err) &&
        sql_script(self, "PRAGMA secure_delete = OFF; PRAGMA cache_size = -8192", err)) {
        return self;
    }
    store_close(self);
    return nullptr;
}

store *store_open_reader(store *self, error *err) {
    if (self->is_scratch) return self;
    store *reader = store_open(self->directory, STORE_READ, err);
    if (reader != nullptr) reader->is_reader = true;
    return reader;
}

store *store_open_log_reader(store *self, error *err) {
    store *reader = store_open_reader(self, err);
    if (reader == nullptr || reader == self || sql_script(reader, "PRAGMA cache_size = -256", err))
        return reader;
    store_close(reader);
    return nullptr;
}

void store_close_reader(store *self, store *reader) {
    if (reader != self) store_close(reader);
}

static store *open_store(const char *directory, store_mode mode, bool for_server, error *err) {
    store *self = new_store();
    self->directory = text_copy(directory);
    // SQLite reads a name that starts with "file:" as a URI.
    bool like_uri = strncmp(directory, "file:", strlen("file:")) == 0;
    self->path = text_format("%s%s/neap.db", like_uri ? "./" : "", directory);
    if (mode == STORE_WRITE ? open_writer(self, for_server, err) : open_reader(self, err))
        return self;
    store_close(self);
    return nullptr;
}

store *store_open(const char *directory, store_mode mode, error *err) {
    return open_store(directory, mode, false, err);
}

store *store_open_for_server(const char *directory, error *err) {
    return open_store(directory, STORE_WRITE, true, err);
}

void store_close(store *self) {
    if (self == nullptr) return;
    error ignored;
    // The last connection to close runs a WAL checkpoint, which is only safe under the lock.
    if (self->db != nullptr && (self->lock_fd < 0 || !lock_writing(self, &ignored))) {
        sqlite3_db_config(self->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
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
    if (!sqlite3_get_autocommit(self->db)) sql_change(self, "ROLLBACK", nullptr, &ignored);
    if (!self->is_scratch) unlock_writing(self);
    pthread_mutex_unlock(&self->mutex);
}

bool store_is_busy(store *self) {
    return pthread_mutex_trylock(&self->mutex) != 0 || pthread_mutex_unlock(&self->mutex) != 0;
}

bool store_begin(store *self, error *err) {
    if (self->lock_fd < 0 && !self->is_scratch)
        return error_set(err, "%s is open for reading only", self->path);
    pthread_mutex_lock(&self->mutex);
    if ((self->is_scratch || lock_writing(self, err)) &&
        sql_query(self, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr, err)) {
        return true;
    }
    end_transaction(self);
    return false;
}

bool store_commit(store *self, error *err) {
    bool committed = sql_change(self, "COMMIT", nullptr, err);
    end_transaction(self);
    return committed;
}

bool store_give_way(store *self, bool commits, error *err) {
    if (!sql_change(self, commits ? "COMMIT" : "ROLLBACK", nullptr, err)) return false;
    unlock_writing(self);
    return lock_writing(self, err) &&
           sql_query(self, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr, err);
}

void store_rollback(store *self) {
    end_transaction(self);
}

bool store_end(store *self, bool succeeded, error *err) {
    if (succeeded) return store_commit(self, err);
    store_rollback(self);
    return false;
}
