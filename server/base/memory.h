// Allocation that cannot fail: running out of memory ends the process, and recovery takes over.
#pragma once

#include <stddef.h>

void *memory_zeroed(size_t count, size_t size);
// Cores fetch lines in pairs, and pass them back and forth if each writes to something in one.
enum { MEMORY_APART_BYTES = 128 };
// Zeroed, and sharing no such pair with another block: for what one worker writes all the time.
void *memory_apart(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
// From now on, freed memory goes back to the system within milliseconds, which costs some speed.
void memory_return_soon(void);
char *text_copy(const char *text);
char *text_copy_length(const char *text, size_t length);
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Returns `items`, moved if need be so that it has room for `needed` of them.
void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
