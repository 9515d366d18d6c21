// Turns a header row into the names of columns.
#pragma once

#include "codec/framer.h"

// Replaces `out` with trimmed, unique names. An empty name in column 3 becomes "column_3", and a
// second "id" becomes "id_2". Empty names past the dialect's width are left out.
bool header_read(cells *out, const char *row, size_t length, const csv_dialect *dialect,
                 error *err);
