#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

void buffer_grow(buffer *self, size_t extra) {
    size_t needed = self->length + extra + 1;
    self->capacity = needed > self->capacity * 2 ? needed : self->capacity * 2;
    self->data = memory_resize(self->data, self->capacity + BUFFER_PADDING, 1);
}

void buffer_free(buffer *self) {
    free(self->data);
    *self = (buffer){};
}

void buffer_reset(buffer *self, size_t keep_bytes) {
    if (self->capacity > keep_bytes) buffer_free(self);
    self->length = 0;
}

void buffer_printf(buffer *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(nullptr, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(buffer_reserve(self, length + 1), length + 1, format, arguments);
    va_end(arguments);
    self->length += length;
}
