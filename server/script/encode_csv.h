// Values as rows of CSV. Private to server/script.
#pragma once

#include <stdatomic.h>

#include "codec/csv.h"
#include "script/inspect.h"

typedef struct row_style {
    const cells *columns; // NULL if none are known, which only a list can do without
    bool inferred;        // so a member outside them would be lost without the user's say
    atomic_bool *filled;  // as in sink_form, unless `inferred`
    char delimiter;
    bool guard_formulas;
} row_style;

// Pushes the members that a row is made of. A value that is no table is a list of one.
bool encode_csv_inspect(encoder *self, lua_value value, table_shape *row);
// The columns that an object implies.
bool encode_csv_columns(encoder *self, const table_shape *row, cells *out);
bool encode_csv_row(encoder *self, buffer *out, const table_shape *row, const row_style *style);
