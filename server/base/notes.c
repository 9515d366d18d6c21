#include "base/notes.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"

// Each change is packed as: key, NUL, length (REMOVED for a removal), value, NUL.
static const size_t REMOVED = SIZE_MAX;

static void put_key(notes *self, const char *key, size_t length) {
    buffer_append(&self->packed, key, strlen(key) + 1);
    buffer_append(&self->packed, &length, sizeof length);
}

void notes_set(notes *self, const char *key, const char *value, size_t length) {
    put_key(self, key, length);
    buffer_append(&self->packed, value, length);
    buffer_append_byte(&self->packed, '\0');
}

void notes_remove(notes *self, const char *key) {
    put_key(self, key, REMOVED);
}

void notes_merge(notes *self, const notes *later) {
    buffer_append(&self->packed, later->packed.data, later->packed.length);
}

bool notes_next(const notes *self, size_t *cursor, note *out) {
    if (*cursor >= self->packed.length) return false;
    *out = (note){.key = self->packed.data + *cursor};
    *cursor += strlen(out->key) + 1;
    size_t length;
    memcpy(&length, self->packed.data + *cursor, sizeof length);
    *cursor += sizeof length;
    if (length != REMOVED) {
        out->value = self->packed.data + *cursor;
        out->length = length;
        *cursor += length + 1;
    }
    return true;
}

static int compare_changes(const void *left, const void *right) {
    const note *a = left;
    const note *b = right;
    int order = strcmp(a->key, b->key);
    return order != 0 ? order : (a->key > b->key) - (a->key < b->key);
}

void notes_compact(notes *self) {
    note *changes = nullptr;
    size_t count = 0;
    size_t capacity = 0;
    note change;
    for (size_t cursor = 0; notes_next(self, &cursor, &change);) {
        changes = memory_grow(changes, &capacity, count + 1, sizeof *changes);
        changes[count++] = change;
    }
    if (count == 0) return;
    qsort(changes, count, sizeof *changes, compare_changes);
    notes kept = {};
    for (const note *one = changes; one < changes + count; one++) {
        if (one + 1 < changes + count && strcmp(one->key, one[1].key) == 0) continue;
        if (one->value != nullptr) {
            notes_set(&kept, one->key, one->value, one->length);
        } else {
            notes_remove(&kept, one->key);
        }
    }
    free(changes);
    notes_free(self);
    *self = kept;
}

const char *notes_get(const notes *self, const char *key) {
    const char *value = nullptr;
    note change;
    for (size_t cursor = 0; notes_next(self, &cursor, &change);) {
        if (strcmp(change.key, key) == 0) value = change.value;
    }
    return value;
}

void notes_clear(notes *self) {
    self->packed.length = 0;
}

void notes_free(notes *self) {
    buffer_free(&self->packed);
}
