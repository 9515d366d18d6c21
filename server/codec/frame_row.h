// Finds the end of one row of CSV or TSV, agreeing with csv_split on what a quote means.
#pragma once

#include "codec/frame_step.h"

typedef struct row_extent {
    size_t length; // without the line end
    size_t taken;
    uint64_t lines;
    bool unclosed; // a quote was never closed, so the row stops at the end of that line
} row_extent;

// The text starts with the row, and is not empty. Returns false if more bytes are needed.
bool frame_row(frame_scan *scan, const csv_dialect *dialect, size_t max_event, frame_end end,
               const char *text, size_t length, row_extent *out);

// Removes, in place, the space after each delimiter, and returns the new length. `*bare` is set if
// some cell that is neither quoted nor empty has no such space.
size_t row_drop_spaces(char *text, size_t length, char delimiter, bool *bare);
// As csv_split, for a row as the input has it.
bool row_split(cells *out, const char *text, size_t length, const csv_dialect *dialect, bool *bare,
               error *err);
// Whether the row has nothing but delimiters, spaces and empty quotes.
bool row_is_blank(const char *text, size_t length, char delimiter);
