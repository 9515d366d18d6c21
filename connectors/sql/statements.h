// The prepared statements of one connection, by their text. Zeroed, it is empty.
#pragma once

#include <stddef.h>

enum { MAX_STATEMENTS = 100 };

typedef struct sql_statements {
    struct kept_statement {
        char *text;
        size_t length;
        void *handle;
    } items[MAX_STATEMENTS];
    size_t count;
} sql_statements;

void *sql_statements_find(const sql_statements *self, const char *text, size_t length);
// There must be room.
void sql_statements_add(sql_statements *self, const char *text, size_t length, void *handle);
void sql_statements_clear(sql_statements *self, void (*release)(void *handle));
