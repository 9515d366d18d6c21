// One row of CSV or TSV (RFC 4180). A quote is special only at the start of a cell, where it opens
// a quoted cell; inside that, two quotes stand for one.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum { CSV_MAX_COLUMNS = 16384 };

// A list of byte strings: a row's cells, or the names of columns. Zeroed, it is empty and ready.
typedef struct cells {
    buffer text;
    uint32_t *ends;
    size_t count;
    size_t capacity;
} cells;

void cells_add(cells *self, const char *text, size_t length);
void cells_copy(cells *self, const cells *from);
// Searches from `hint` round to it again. Returns `count` if no cell has the text.
size_t cells_find(const cells *self, size_t hint, const char *text, size_t length);
void cells_clear(cells *self);
void cells_free(cells *self);

static inline const char *cells_get(const cells *self, size_t index, size_t *length) {
    size_t start = index == 0 ? 0 : self->ends[index - 1];
    *length = self->ends[index] - start;
    return self->text.data + start;
}

// Replaces `out` with the unquoted cells of one row, given without its line end.
bool csv_split(cells *out, const char *row, size_t length, char delimiter, error *err);

// Appends one cell, quoted if it needs to be. With `guard_formulas`, a cell that a spreadsheet
// would run gets a leading apostrophe.
void csv_write_cell(buffer *out, const char *text, size_t length, char delimiter,
                    bool guard_formulas);
// Ends the row that starts at `start`. A lone empty cell is quoted, or readers would skip the row.
void csv_end_row(buffer *out, size_t start);
