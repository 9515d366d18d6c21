#include "connectors/sql/statements.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void *sql_statements_find(const sql_statements *self, const char *text, size_t length) {
    for (const struct kept_statement *one = self->items; one < self->items + self->count; one++) {
        if (one->length == length && memcmp(one->text, text, length) == 0) return one->handle;
    }
    return nullptr;
}

void sql_statements_add(sql_statements *self, const char *text, size_t length, void *handle) {
    self->items[self->count++] =
        (struct kept_statement){text_copy_length(text, length), length, handle};
}

void sql_statements_clear(sql_statements *self, void (*release)(void *handle)) {
    while (self->count > 0) {
        struct kept_statement *last = &self->items[--self->count];
        free(last->text);
        release(last->handle);
    }
}
