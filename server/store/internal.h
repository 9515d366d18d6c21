// What the files of the store share. Each of them holds the SQL of one subject.
#pragma once

#include <pthread.h>
#include <sqlite3.h>
#include <stdint.h>

#include "store/store.h"

// Writers wait on the file lock instead, so this covers only a WAL recovery or an outside tool.
enum { BUSY_TIMEOUT_MS = 30 * 1000 };

typedef struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
} prepared;

struct store {
    char *directory;
    char *path;
    sqlite3 *db;
    int lock_fd; // -1 if the store is only read
    bool is_scratch;
    bool is_reader;
    unsigned lookups;      // in a reader's open transaction
    pthread_mutex_t mutex; // recursive; held for a whole transaction, or for one read
    prepared *statements;
    size_t statement_count;
    size_t statement_capacity;
};

// sql.c. The caller holds the mutex.

typedef struct sql_value {
    int type; // SQLITE_INTEGER, SQLITE_TEXT or SQLITE_BLOB; 0 ends a list
    int64_t integer;
    const char *bytes;
    size_t length;
} sql_value;

#define SQL_INTEGER(value) ((sql_value){SQLITE_INTEGER, .integer = (int64_t)(value)})
#define SQL_TEXT(text) ((sql_value){SQLITE_TEXT, .bytes = (text), .length = strlen(text)})
#define SQL_BLOB(data, size) ((sql_value){SQLITE_BLOB, .bytes = (data), .length = (size)})
#define SQL_VALUES(...) ((const sql_value[]){__VA_ARGS__, {}})
#define OF_PIPELINE "keyspace IN (SELECT id FROM keyspaces WHERE pipeline = ?)"

typedef void sql_row_reader(void *context, sqlite3_stmt *row);

// Runs one statement to its end. `sql` is a literal: its address finds the prepared statement.
// `values` and `read` may be NULL.
bool sql_query(store *self, const char *sql, const sql_value *values, sql_row_reader *read,
               void *context, error *err);
// The same for a caller that does not hold the mutex.
bool sql_read(store *self, const char *sql, const sql_value *values, sql_row_reader *read,
              void *context, error *err);
uint64_t sql_count_at(sqlite3_stmt *row, int column);
// sql_query in two halves, for a caller that may stop stepping early. `status` is the last step's.
sqlite3_stmt *sql_start(store *self, const char *sql, const sql_value *values, error *err);
bool sql_finish(store *self, sqlite3_stmt *statement, int status, error *err);
// A row reader that adds a key and a value to some notes.
void sql_read_note(void *out, sqlite3_stmt *row);
// Leaves `*out` as it is if there is no row.
bool sql_integer(store *self, const char *sql, const sql_value *values, int64_t *out, error *err);
// Runs a statement that belongs to the open transaction.
bool sql_change(store *self, const char *sql, const sql_value *values, error *err);
// Runs statements that are not worth keeping prepared.
bool sql_script(store *self, const char *sql, error *err);
bool sql_connect(store *self, const char *path, int flags, error *err);
void sql_disconnect(store *self);

// lock.c. Locks between processes; the kernel frees them when their holder ends.

bool lock_open(store *self, error *err);
// Held across each transaction and each WAL checkpoint. SQLite before 3.51.3 can lose pages when a
// checkpoint on one connection overlaps a write on another.
bool lock_writing(store *self, error *err);
void unlock_writing(store *self);
// Whether another writer waits for it.
bool lock_is_wanted(store *self);
// Commits or rolls back, lets the waiting writers go first, and begins anew.
bool store_give_way(store *self, bool commits, error *err);
bool lock_server(store *self, error *err);
bool lock_pipeline(store *self, int64_t id, const char *name, error *err);
bool lock_letters(store *self, int64_t log, const char *pipeline, error *err);
void unlock_letters(store *self, int64_t log);

// schema.c. A writer holds the writing lock.

// Makes the file, which appears whole or not at all.
bool schema_create(store *self, error *err);
// Makes the tables in a database that is open and empty.
bool schema_fill(store *self, error *err);
// Refuses a file that is not neap's or is too new, and has a writer migrate an older one.
bool schema_check(store *self, store_mode mode, error *err);

// seal.c

#define SEAL_KEY_FILE "neap.key"

typedef struct seal_key {
    unsigned char bytes[32];
} seal_key;

// Sets errno if it fails.
bool seal_read_key(const store *self, seal_key *out);
// In a transaction. Makes the key if there is none.
bool seal_provide_key(const store *self, seal_key *out, error *err);
bool seal_bytes(const seal_key *key, const buffer *plain, buffer *out, error *err);
// In place. Fails if they were sealed with another key.
bool seal_open(const seal_key *key, buffer *bytes);
