// Allocation that cannot fail: running out of memory ends the process, and recovery takes over.
#pragma once

#include <stddef.h>

void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
char *text_copy(const char *text);
char *text_copy_length(const char *text, size_t length);
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Returns `items`, moved if need be so that it has room for `needed` of them.
void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
