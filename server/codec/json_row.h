// A row of cells as JSON, so that scripts and sinks treat it like any other decoded value.
#pragma once

#include "codec/csv.h"
#include "codec/json_document.h"

// Appends the row to the document's own text, as an object of strings or, with no columns, as an
// array. Returns the root, or 0.
uint32_t json_add_row(json_document *self, const cells *row, const cells *columns, error *err);
