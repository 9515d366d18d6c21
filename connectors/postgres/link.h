// A connection to PostgreSQL, for a sink or a client. One thread uses it at a time. Apart from
// connecting, every wait asks `may_wait`, and one that gives up closes the connection.
#pragma once

#include <libpq-fe.h>

#include "connectors/options.h"
#include "connectors/sql/statements.h"
#include "connectors/sql/value.h"

typedef struct pg_statement {
    char name[24];
    size_t parameter_count;
    sql_form forms[];
} pg_statement;

typedef enum pg_blame {
    PG_BLAMES_DATA,      // the values, which will never do
    PG_BLAMES_STATEMENT, // or the schema, or a missing right
    PG_BLAMES_MOMENT,    // a deadlock, a lock or a lack of room
    PG_BLAMES_CONNECTION,
} pg_blame;

// Zeroed but for the first three members, it is closed.
typedef struct pg_link {
    const options *options;
    bool (*may_wait)(void *context, int64_t waited_ms);
    void *context;
    PGconn *connection;
    sql_statements statements;
    unsigned statement_serial;
    size_t unflushed_bytes;
    pg_blame blame; // for the last failure
} pg_link;

// Refuses a `url` that libpq would misread, and has its credentials hidden from then on.
bool pg_check_address(const options *given, error *err);
// Does nothing if it is open.
bool pg_open(pg_link *self, error *err);
// The server rolls back. It can be opened again.
void pg_close(pg_link *self);

// Sets `err` and `blame` from a result, or without one from the connection. Returns false.
bool pg_explain(pg_link *self, const PGresult *result, error *err);
// Takes what one of libpq's sending functions returned, and waits until all is sent.
bool pg_flush(pg_link *self, int sent, error *err);
// `*out` is NULL after the last result of a statement. The caller clears it.
bool pg_next(pg_link *self, PGresult **out, error *err);
// Reads all results, and fails with the first error. `last` may be NULL; the caller clears it.
bool pg_collect(pg_link *self, PGresult **last, error *err);
// SQL with no parameters.
bool pg_run(pg_link *self, const char *sql, error *err);

// It lasts until the statements are forgotten, which a later call may do.
const pg_statement *pg_prepare(pg_link *self, const char *sql, size_t length, error *err);
bool pg_forget_statements(pg_link *self, error *err);
// Sends a statement without waiting for it; its failure shows in a later pg_settle. `lengths` is
// NULL for text, and otherwise all values are binary.
bool pg_queue(pg_link *self, const pg_statement *statement, const char *const *values,
              const int *lengths, size_t bytes, error *err);
// Waits for all that were queued. Only pg_queue and pg_prepare may come in between.
bool pg_settle(pg_link *self, error *err);
