// Tables on stdout, with their columns aligned.
#pragma once

#include <stddef.h>

typedef struct text_table {
    size_t column_count;
    size_t text_columns; // the first ones; the rest hold figures, and are aligned to the right
    char **texts;
    size_t count;
    size_t capacity;
} text_table;

// `titles` has a space between the columns' titles.
text_table table_new(const char *titles, size_t text_columns);
// Fills the next cell, row by row.
void table_add(text_table *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
// And frees it.
void table_print(text_table *self);
