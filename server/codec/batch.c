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

void batch_wrap_last(batch *self, const envelope *facts) {
    self->records[self->count - 1].envelope = (uint32_t)self->envelopes.length + 1;
    envelope_pack(&self->envelopes, facts);
    if (facts->source_ms != 0 &&
        (self->earliest_source_ms == 0 || facts->source_ms < self->earliest_source_ms)) {
        self->earliest_source_ms = facts->source_ms;
    }
}

void batch_envelope(const batch *self, const record *one, envelope *out) {
    const buffer *all = &self->envelopes;
    if (one->envelope == 0) {
        *out = (envelope){};
    } else {
        envelope_unpack(&(value_reader){all->data + one->envelope - 1, all->data + all->length},
                        out);
    }
}

void batch_clear(batch *self) {
    buffer_reset(&self->envelopes, KEEP_BYTES);
    self->earliest_source_ms = 0;
    buffer_reset(&self->data, KEEP_BYTES);
    self->count = 0;
    self->problems.length = 0;
    self->partition.length = 0;
    self->format = FORMAT_AUTO;
    cells_clear(&self->columns);
    notes_clear(&self->position);
    self->receipt = 0;
}

void batch_free(batch *self) {
    buffer_free(&self->data);
    buffer_free(&self->envelopes);
    free(self->records);
    buffer_free(&self->problems);
    buffer_free(&self->partition);
    cells_free(&self->columns);
    notes_free(&self->position);
    *self = (batch){};
}
