// A map from hashes to files, built for one pass over them. A caller checks what it gets back.
#pragma once

#include "connectors/file/source_file.h"

typedef struct file_index {
    struct file_slot *slots;
    size_t mask;
} file_index;

// With room for `count` keys.
file_index file_index_new(size_t count);
void file_index_free(file_index *self);
// Replaces any file that has this key.
void file_index_put(file_index *self, uint64_t key, input_file *file);
input_file *file_index_get(const file_index *self, uint64_t key);

static inline uint64_t key_of_path(const char *path) {
    return fingerprint_hash(0, path, strlen(path));
}

static inline uint64_t key_of_identity(file_identity identity) {
    return fingerprint_hash(0, &identity, sizeof identity);
}
