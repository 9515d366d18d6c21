// One `query` of a client: its values, and the reply that lua/neap/clients/sql.lua reads.
//
// The reply is a list: the rows as JSON text, the number of changed rows, and then a row's number,
// a column's name and a value for each cell that JSON cannot hold.
#pragma once

#include "codec/csv.h"
#include "connectors/client.h"
#include "connectors/sql/value.h"

// Zeroed, it is ready. It is used again for each call.
typedef struct sql_call {
    client_call *call;
    const char *sql;
    sql_value *values;
    size_t count;
    size_t capacity;
    json_scanner *scanner;
    json_document document;
    buffer strings;
    cells names; // of the columns
    cells keys;  // the same as JSON, with the punctuation around each
    buffer rows; // a driver appends each cell's JSON here
    size_t row_count;
    client_reply extras;
} sql_call;

// Each that can fail sets the call's `problem`.
bool sql_call_start(sql_call *self, client_call *call);
bool sql_call_expect(sql_call *self, size_t parameter_count);
bool sql_call_add_column(sql_call *self, const char *name);
// Whether a wait or a long statement is to go on.
bool sql_call_may_wait(void *call, int64_t waited_ms);

// Drops the columns and rows so far.
void sql_call_clear(sql_call *self);
// Cells come in order, and one of column 0 starts a row.
void sql_call_start_cell(sql_call *self, size_t column);
void sql_call_add_bytes(sql_call *self, size_t column, const char *bytes, size_t length);
void sql_call_add_number(sql_call *self, size_t column, double number);
// False once the rows are more than a reply may hold.
bool sql_call_has_room(sql_call *self);
void sql_call_reply(sql_call *self, int64_t changed);

void sql_call_finish(sql_call *self, call_outcome outcome);
void sql_call_free(sql_call *self);
// For a client class. There is nothing to do, since every wait asks sql_call_may_wait.
void sql_call_abort(void *client, client_call *call);
