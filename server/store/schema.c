#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/files.h"
#include "base/memory.h"
#include "store/internal.h"

enum { APPLICATION_ID = 0x6e656170 }; // "neap"

// Entry N takes format N to format N + 1. Add to the end; never change one that has been released.
static const char *const MIGRATIONS[] = {
    "CREATE TABLE pipelines ("
    " id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, version INTEGER,"
    " paused INTEGER NOT NULL DEFAULT 0);"
    // `uses`, `parameters` and `modules` are lists of notes, packed as base/notes.c does.
    // If `sealed`, the parameters, text and modules are each encrypted as seal.c does.
    "CREATE TABLE versions ("
    " pipeline TEXT NOT NULL, number INTEGER NOT NULL, parent INTEGER NOT NULL,"
    " created_ms INTEGER NOT NULL, path TEXT NOT NULL, directory TEXT NOT NULL, uses BLOB NOT NULL,"
    " parameters BLOB NOT NULL, text BLOB NOT NULL, modules BLOB NOT NULL,"
    " sealed INTEGER NOT NULL, UNIQUE (pipeline, number));"
    "CREATE TABLE notes ("
    " pipeline TEXT NOT NULL, owner TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL,"
    " PRIMARY KEY (pipeline, owner, key)) WITHOUT ROWID;"
    // A log numbers its events from 0. The count is kept apart, so that it outlives trimmed
    // batches. A queue numbers them by eid. Only queues and outboxes use columns with defaults.
    "CREATE TABLE logs ("
    " id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, next_event INTEGER NOT NULL,"
    " appended INTEGER NOT NULL DEFAULT 0, kept_from INTEGER NOT NULL DEFAULT 0,"
    " bytes INTEGER NOT NULL DEFAULT 0);"
    // Large rows, so it has a rowid; `data` is last, so that the rest is read without it.
    "CREATE TABLE batches ("
    " id INTEGER PRIMARY KEY, log INTEGER NOT NULL REFERENCES logs, first_event INTEGER NOT NULL,"
    " events INTEGER NOT NULL, appended_ms INTEGER NOT NULL,"
    " preceding INTEGER NOT NULL DEFAULT 0, weight INTEGER NOT NULL DEFAULT 0,"
    " data BLOB NOT NULL);"
    "CREATE INDEX batches_in_order ON batches (log, first_event);"
    "CREATE TABLE keyspaces ("
    " id INTEGER PRIMARY KEY, pipeline TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL,"
    " version INTEGER NOT NULL, oldest_version INTEGER NOT NULL, queryable INTEGER NOT NULL,"
    " copy INTEGER NOT NULL, UNIQUE (pipeline, name));"
    "CREATE TABLE state ("
    " keyspace INTEGER NOT NULL, key BLOB NOT NULL, value BLOB,"
    " PRIMARY KEY (keyspace, key)) WITHOUT ROWID;"
    "CREATE TABLE journal (id INTEGER PRIMARY KEY, pipeline TEXT NOT NULL, rows BLOB NOT NULL);"
    "CREATE INDEX journal_in_order ON journal (pipeline, id);"
    // The committed values of rows that were changed provisionally; NULL if there was no row.
    "CREATE TABLE replaced_state ("
    " keyspace INTEGER NOT NULL, key BLOB NOT NULL, value BLOB,"
    " PRIMARY KEY (keyspace, key)) WITHOUT ROWID;",
};

static const int64_t FORMAT = COUNT_OF(MIGRATIONS);

// Neither the page size nor vacuuming can be chosen later. Pages of 8 KB hold keyed rows of up to
// 2 KB without overflow, and still keep a small commit small. The draft needs no journal.
static const char DRAFT_SETTINGS[] =
    "PRAGMA page_size = 8192; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
    "PRAGMA auto_vacuum = INCREMENTAL;";

// After a failure, closing the connection rolls back.
static bool migrate(store *self, int64_t from, error *err) {
    bool done = sql_script(self, "BEGIN IMMEDIATE", err);
    for (int64_t step = from; done && step < FORMAT; step++) {
        done = sql_script(self, MIGRATIONS[step], err);
    }
    char *stamp =
        text_format("PRAGMA application_id = %d; PRAGMA user_version = %" PRId64 "; COMMIT",
                    APPLICATION_ID, FORMAT);
    done = done && sql_script(self, stamp, err);
    free(stamp);
    return done;
}

bool schema_fill(store *self, error *err) {
    return sql_script(self, DRAFT_SETTINGS, err) && migrate(self, 0, err);
}

static bool write_draft(store *self, const char *draft, error *err) {
    // SQLite would make it readable by all, and gives the WAL the same permissions.
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0) return error_system(err, "cannot create %s", self->path);
    close(fd);
    bool written = sql_connect(self, draft, SQLITE_OPEN_READWRITE, err) && schema_fill(self, err) &&
                   sql_script(self, "PRAGMA journal_mode = WAL", err);
    sql_disconnect(self);
    return written;
}

// A WAL whose database was deleted would be replayed into the new one.
static void remove_leftovers(store *self) {
    static const char *const SUFFIXES[] = {"-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        char *path = text_format("%s%s", self->path, SUFFIXES[i]);
        unlink(path);
        free(path);
    }
}

// The rename needs no sync of its own: SQLite syncs the directory when it starts the WAL.
bool schema_create(store *self, error *err) {
    char *draft = text_format("%s.new", self->path);
    bool created = write_draft(self, draft, err);
    if (created) {
        fault_pass(FAULT_STORE_DRAFTED);
        remove_leftovers(self);
        created = (files_sync_path(draft) && rename(draft, self->path) == 0) ||
                  error_system(err, "cannot create %s", self->path);
        fault_pass(FAULT_STORE_CREATED);
    }
    free(draft);
    return created;
}

bool schema_check(store *self, store_mode mode, error *err) {
    int64_t application = 0;
    int64_t found = 0;
    if (!sql_integer(self, "PRAGMA application_id", nullptr, &application, err) ||
        !sql_integer(self, "PRAGMA user_version", nullptr, &found, err)) {
        return false;
    }
    if (application != APPLICATION_ID || found < 1) {
        return error_set(err, "%s is not a neap store; choose another data directory", self->path);
    }
    if (found == FORMAT) return true;
    if (found < FORMAT && mode == STORE_WRITE) return migrate(self, found, err);
    return error_set(err, "%s has format %" PRId64 " and this neap uses format %" PRId64 "; %s",
                     self->path, found, FORMAT,
                     found > FORMAT ? "it needs a newer neap" : "run a pipeline to upgrade it");
}
