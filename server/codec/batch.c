#include "codec/batch.h"

#include <stdlib.h>

#include "base/memory.h"

enum { KEEP_BYTES = 32 * BATCH_TARGET_BYTES };

record *batch_add(batch *self, size_t start, size_t length, uint64_t offset, uint64_t line) {
    if (self->count == self->capacity) {
        self->records =
            memory_grow(self->records, &self->capacity, self->count + 1, sizeof *self->records);
    }
    record *added = &self->records[self->count++];
    *added = (record){offset, line, (uint32_t)start, (uint32_t)length, 0};
    return added;
}

void batch_reject_last(batch *self, const char *message) {
    self->records[self->count - 1].problem = (uint32_t)self->problems.length + 1;
    buffer_append(&self->problems, message, strlen(message) + 1);
}

void batch_clear(batch *self) {
    buffer_reset(&self->data, KEEP_BYTES);
    self->count = 0;
    self->problems.length = 0;
    self->partition.length = 0;
    self->format = FORMAT_AUTO;
    cells_clear(&self->columns);
    notes_clear(&self->position);
}

void batch_free(batch *self) {
    buffer_free(&self->data);
    free(self->records);
    buffer_free(&self->problems);
    buffer_free(&self->partition);
    cells_free(&self->columns);
    notes_free(&self->position);
    *self = (batch){0};
}
