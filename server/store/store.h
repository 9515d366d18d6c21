// The data directory: one SQLite file that holds connectors' notes and logs of batches.
// Any thread may call; a transaction belongs to the thread that began it, and others wait for it.
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/notes.h"

typedef struct store store;

typedef enum store_mode { STORE_READ, STORE_WRITE } store_mode;

// STORE_WRITE creates the directory and the file if need be. STORE_READ changes nothing.
store *store_open(const char *directory, store_mode mode, error *err);
void store_close(store *self);
// Whether the path leads to one of the files of any data directory.
bool store_owns_path(const char *path);

// Makes this process the pipeline's one running owner, until it closes the store or ends.
bool store_claim(store *self, const char *pipeline, error *err);
// Whether the pipeline has ever been claimed in this directory.
bool store_knows(store *self, const char *pipeline, bool *known, error *err);

// Appends the notes of `owner` to `out`, one for each key.
bool store_load_notes(store *self, const char *pipeline, const char *owner, notes *out, error *err);

// Whether another thread is using it just now.
bool store_is_busy(store *self);
// Once store_begin has succeeded, end with one call of store_commit or store_rollback.
bool store_begin(store *self, error *err);
bool store_put_notes(store *self, const char *pipeline, const char *owner, const notes *changes,
                     error *err);
// Adds a batch of `count` events to the end of the named log.
bool store_append(store *self, const char *log, const char *data, size_t length, size_t count,
                  error *err);
// When it returns true, the transaction is on disk. Otherwise it is rolled back.
bool store_commit(store *self, error *err);
void store_rollback(store *self);
// Commits if the work succeeded. Otherwise it rolls back, and leaves `err` as the work set it.
bool store_end(store *self, bool succeeded, error *err);

typedef bool store_visitor(void *context, const char *data, size_t length, error *err);
// Visits a log's batches in order. No transaction is open during a visit, so the visitor may wait.
bool store_read_log(store *self, const char *log, store_visitor *visit, void *context, error *err);
