#include "connectors/file/source_index.h"

#include <stdlib.h>

#include "base/memory.h"

struct file_slot {
    uint64_t key;
    input_file *file;
};

file_index file_index_new(size_t count) {
    size_t size = 2;
    while (size < 2 * count) size *= 2;
    return (file_index){memory_zeroed(size, sizeof(struct file_slot)), size - 1};
}

void file_index_free(file_index *self) {
    free(self->slots);
    *self = (file_index){};
}

static struct file_slot *find_slot(const file_index *self, uint64_t key) {
    size_t at = (size_t)(key ^ key >> 32) & self->mask;
    while (self->slots[at].file != nullptr && self->slots[at].key != key)
        at = (at + 1) & self->mask;
    return &self->slots[at];
}

void file_index_put(file_index *self, uint64_t key, input_file *file) {
    *find_slot(self, key) = (struct file_slot){key, file};
}

input_file *file_index_get(const file_index *self, uint64_t key) {
    return find_slot(self, key)->file;
}
