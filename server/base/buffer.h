// A growing run of bytes. A zeroed buffer is empty and ready. One thread uses it at a time.
#pragma once

#include <stddef.h>
#include <string.h>

// Vector code may touch this many bytes past the reserved room of any buffer.
enum { BUFFER_PADDING = 64 };

typedef struct buffer {
    char *data;
    size_t length;
    size_t capacity;
} buffer;

void buffer_grow(buffer *self, size_t extra);
void buffer_free(buffer *self);
// Empties the buffer, and gives its memory back if one large event left it over `keep_bytes`.
void buffer_reset(buffer *self, size_t keep_bytes);
void buffer_printf(buffer *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Returns room for `extra` more bytes. The caller adds what it wrote to `length`.
static inline char *buffer_reserve(buffer *self, size_t extra) {
    if (__builtin_expect(self->capacity - self->length <= extra, 0)) buffer_grow(self, extra);
    return self->data + self->length;
}

static inline void buffer_append(buffer *self, const void *bytes, size_t length) {
    if (length == 0) return;
    memcpy(buffer_reserve(self, length), bytes, length);
    self->length += length;
}

static inline void buffer_append_byte(buffer *self, char byte) {
    *buffer_reserve(self, 1) = byte;
    self->length++;
}

static inline void buffer_append_text(buffer *self, const char *text) {
    buffer_append(self, text, strlen(text));
}

// The contents as a C string, valid until the next change.
static inline const char *buffer_text(buffer *self) {
    *buffer_reserve(self, 1) = '\0';
    return self->data;
}
