// Judges the rows of a sample, as one delimiter splits them: are they a table, and where is its
// header? The first row is the header unless there is evidence that it is a title.
#pragma once

#include "codec/dialect.h"

typedef struct row_shape {
    uint64_t line;
    size_t cells;     // 0 if the row cannot be split
    size_t filled;    // cells that are not blank
    size_t reach;     // cells up to the last of those
    uint64_t figures; // a bit for each of the first 64 cells: is it a number, date or amount?
    size_t years;     // figures that could be years, which may well name columns
    bool after_blank; // a blank row comes before it
    bool prose;       // its first filled cell has several words
    bool has_gap;     // a space follows some delimiter
    bool bare;        // in a spaced dialect: some cell has no space before it
    bool comment;     // it starts with "#"
} row_shape;

typedef struct row_shapes {
    row_shape *items; // the caller frees them
    size_t count;
} row_shapes;

typedef struct table_shape {
    bool is_table;       // it has several columns
    size_t width;        // the usual number of cells
    size_t filled_width; // without the empty columns at the right
    size_t agreeing;     // rows of that width
    bool bare;           // one of those is, or the header has no gap
    size_t header;       // the number of titles above it
    uint64_t header_line;
    uint64_t rival_line; // 0, or a later line that is as likely to be the header
} table_shape;

// The sample's complete rows, from `first_line` on, without the blank ones.
row_shapes row_shapes_read(const csv_sample *sample, const csv_dialect *dialect,
                           uint64_t first_line);
table_shape table_shape_of(const row_shapes *rows, bool may_have_titles);
