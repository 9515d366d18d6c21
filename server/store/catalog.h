// A server's view of the store: which pipelines it runs, and how it pauses and removes them.
#pragma once

#include <stdint.h>

#include "store/store.h"

// As STORE_WRITE, and makes this process the directory's one server until it closes the store or
// ends. A second server is refused even while the write lock is held.
store *store_open_for_server(const char *directory, error *err);

typedef void catalog_visitor(void *context, const char *name, int64_t version, bool paused);
// Visits the pipelines that have a current version. The visitor must not use the store.
bool store_list_pipelines(store *self, catalog_visitor *visit, void *context, error *err);
// A number that changes whenever the pipeline commits a new position of a source.
bool store_digest_positions(store *self, const char *pipeline, uint64_t *digest, error *err);

// Each of these is a transaction of its own.

bool store_set_paused(store *self, const char *pipeline, bool paused, error *err);
// Leaves the pipeline without a current version. With `purge`, all that is stored under its name
// goes too; the caller has claimed the pipeline then.
bool store_remove_pipeline(store *self, const char *pipeline, bool purge, error *err);

// These belong in a transaction.

// Deletes the pipeline's keyed state, and its event times.
bool store_clear_state(store *self, const char *pipeline, error *err);
// Forgets how far event time has come in the source's partitions, and which windows are closed.
bool store_clear_times(store *self, const char *pipeline, const char *source, error *err);
