// Small named values that a connector keeps across runs: positions, file lengths. A list of notes
// is a list of changes, in which the last one for a key wins. A zeroed list is empty and ready.
#pragma once

#include <stddef.h>

#include "base/buffer.h"

typedef struct notes {
    buffer packed;
} notes;

// Points into its list. `key` and `value` end with a NUL; `value` is NULL for a removal.
typedef struct note {
    const char *key;
    const char *value;
    size_t length;
} note;

void notes_set(notes *self, const char *key, const char *value, size_t length);
void notes_remove(notes *self, const char *key);
// Adds the changes of `later`.
void notes_merge(notes *self, const notes *later);
// Keeps only the last change of each key, which also reorders them.
void notes_compact(notes *self);
// Steps through the changes in order. Start with `*cursor` at 0.
bool notes_next(const notes *self, size_t *cursor, note *out);
// The key's last value, or NULL.
const char *notes_get(const notes *self, const char *key);
void notes_clear(notes *self);
void notes_free(notes *self);
