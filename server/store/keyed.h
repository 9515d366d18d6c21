// Keyed state in the store. A keyspace holds the rows of one of a script's stores.
//
// Updating a row costs ten times as much as appending it, so a large checkpoint appends its rows to
// the pipeline's journal. A later one folds: it updates each such row once, and clears the journal.
//
// A worker whose changes outgrow memory between two checkpoints writes them as provisional, which
// keeps each row's committed value aside. The next checkpoint confirms them; recovery undoes them.
#pragma once

#include <stdint.h>

#include "store/store.h"

typedef struct stored_keyspace {
    int64_t id; // 0 if there is none
    int64_t version;
    int64_t oldest_version; // that a row may still have
    bool queryable;
    bool empty;
    char kind[128]; // how its rows are to be read
} stored_keyspace;

typedef struct state_row {
    int64_t keyspace;
    const char *key;
    const char *value; // NULL deletes the row
    uint32_t key_length;
    uint32_t value_length;
} state_row;

typedef struct sorted_row {
    uint64_t start[2];
    const state_row *row;
} sorted_row;

// The rows of each keyspace in key order. The caller frees the result.
sorted_row *rows_in_order(const state_row *rows, size_t count);

// The last change to each row in a journal, in no order. It starts zeroed.
typedef struct journal_rows {
    buffer packed;
    state_row *rows;
    size_t count;
} journal_rows;

void journal_rows_free(journal_rows *self);

// A store in a temporary file with no name, for state that outgrows memory in a run without one.
store *store_open_scratch(error *err);
// A connection on which one thread reads rows while others write. It may be `self` again.
store *store_open_reader(store *self, error *err);
// The same for one that reads each batch of a log once, and so keeps few pages.
store *store_open_log_reader(store *self, error *err);
void store_close_reader(store *self, store *reader);
// A reader sees one moment from its first lookup until this call, which saves locking for each.
// Call it within milliseconds: the write-ahead log cannot start over meanwhile.
void store_end_reading(store *reader);

bool store_find_keyspace(store *self, const char *pipeline, const char *name, stored_keyspace *out,
                         error *err);
// Appends the names of the queryable keyspaces, with ", " between them.
bool store_list_keyspaces(store *self, const char *pipeline, buffer *out, error *err);

// Replaces `value`.
bool store_get_row(store *self, int64_t keyspace, const char *key, size_t length, buffer *value,
                   bool *found, error *err);
// Visits up to `limit` rows in key order, starting at `from`. With `committed`, provisional changes
// are left out. The visitor must not wait or use the store.
typedef void row_visitor(void *context, const state_row *row);
bool store_scan_rows(store *self, int64_t keyspace, const buffer *from, size_t limit,
                     bool committed, row_visitor *visit, void *context, error *err);

// Of one keyspace, or of all for 0. These stand over what the other calls find.
bool store_read_journal(store *self, const char *pipeline, int64_t keyspace, journal_rows *out,
                        error *err);

// The rest belong in a transaction.

// Adds or updates the keyspace, and sets its `id`. A `copy` holds only what another one does.
bool store_put_keyspace(store *self, const char *pipeline, const char *name,
                        stored_keyspace *keyspace, bool copy, error *err);
// Whether every row's value starts with these bytes. It may read them all.
bool store_rows_start_with(store *self, int64_t keyspace, const buffer *start, bool *all_do,
                           error *err);
bool store_copy_rows(store *self, int64_t from, int64_t to, error *err);
// Drops the copies that store_put_keyspace has not named since the last call, since they go stale.
bool store_drop_unused_copies(store *self, const char *pipeline, error *err);
// No two of the rows may have one key.
bool store_put_rows(store *self, const state_row *rows, size_t count, bool provisional, error *err);
// The same, as the first thing in its transaction. If another writer comes to wait, the rows are
// written as provisional instead, in short transactions of their own, and `*provisional` is set.
bool store_put_rows_fairly(store *self, const state_row *rows, size_t count, bool *provisional,
                           error *err);
bool store_confirm_rows(store *self, const char *pipeline, error *err);
bool store_undo_rows(store *self, const char *pipeline, error *err);
bool store_journal_rows(store *self, const char *pipeline, const state_row *rows, size_t count,
                        error *err);
bool store_clear_journal(store *self, const char *pipeline, error *err);
// For recovery. A running pipeline has the rows in memory, and puts them itself.
bool store_fold_journal(store *self, const char *pipeline, error *err);
