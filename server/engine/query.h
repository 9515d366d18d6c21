// The committed rows of a script's store, as lines of JSON. Any thread may call.
#pragma once

#include "store/store.h"

typedef struct row_query {
    const char *pipeline;
    const char *name;     // of the store
    const buffer *key;    // for its value alone; NULL for all rows, with their keys
    store_visitor *write; // gets each line, while no transaction is open
    void *context;
    bool is_absent; // set if it fails because there is no such store or row
} row_query;

bool query_rows(store *data, row_query *query, error *err);
