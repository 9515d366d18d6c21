#include "cli/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "lib/unicode.h"

enum { MAX_CELL_BYTES = 256 };

text_table table_new(const char *titles, size_t text_columns) {
    text_table self = {.text_columns = text_columns};
    for (; *titles != '\0'; self.column_count++) {
        size_t length = strcspn(titles, " ");
        table_add(&self, "%.*s", (int)length, titles);
        titles += length + (titles[length] == ' ');
    }
    return self;
}

void table_add(text_table *self, const char *format, ...) {
    char text[MAX_CELL_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    for (char *at = text; *at != '\0'; at++) {
        if ((unsigned char)*at < ' ' || *at == 0x7f) *at = '?';
    }
    self->texts = memory_grow(self->texts, &self->capacity, self->count + 1, sizeof(char *));
    self->texts[self->count++] = text_copy(text);
}

static int width_of(const char *text) {
    return (int)unicode_count(text, strlen(text));
}

void table_print(text_table *self) {
    int *widths = memory_zeroed(self->column_count, sizeof *widths);
    for (size_t i = 0; i < self->count; i++) {
        int *width = &widths[i % self->column_count];
        if (width_of(self->texts[i]) > *width) *width = width_of(self->texts[i]);
    }
    for (size_t i = 0; i < self->count; i++) {
        size_t column = i % self->column_count;
        int spare = widths[column] - width_of(self->texts[i]);
        int before = column < self->text_columns ? 0 : spare;
        printf("%*s%s%*s%s", before, "", self->texts[i], spare - before, "",
               column + 1 < self->column_count ? "  " : "\n");
        free(self->texts[i]);
    }
    free(widths);
    free(self->texts);
}
