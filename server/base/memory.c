#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifndef NEAP_SANITIZED
#include <mimalloc.h>
#endif

static void *required(void *block) {
    if (block != nullptr) return block;
    fputs("neap: out of memory\n", stderr);
    _exit(1);
}

void *memory_zeroed(size_t count, size_t size) {
    return required(calloc(count > 0 ? count : 1, size));
}

void *memory_apart(size_t count, size_t size) {
    size_t bytes = (count * size / MEMORY_APART_BYTES + 1) * MEMORY_APART_BYTES;
    return memset(required(aligned_alloc(MEMORY_APART_BYTES, bytes)), 0, bytes);
}

void *memory_resize(void *block, size_t count, size_t size) {
    return required(reallocarray(block, count > 0 ? count : 1, size));
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size) {
    if (needed <= *capacity) return items;
    *capacity = needed > *capacity * 2 ? needed : *capacity * 2;
    return memory_resize(items, *capacity, size);
}

// mimalloc 2.0 puts that off for as long as more is being freed.
void memory_return_soon(void) {
#if !defined(NEAP_SANITIZED) && MI_MALLOC_VERSION < 210
    enum { RETURN_AFTER_MS = 5 };
    mi_option_set(mi_option_decommit_delay, RETURN_AFTER_MS);
    mi_option_set(mi_option_decommit_extend_delay, 0);
#endif
}

char *text_copy(const char *text) {
    return required(strdup(text));
}

char *text_copy_length(const char *text, size_t length) {
    char *copy = memory_zeroed(length + 1, 1);
    if (length > 0) memcpy(copy, text, length);
    return copy;
}

char *text_format(const char *format, ...) {
    char *text = nullptr;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return required(length < 0 ? nullptr : text);
}
