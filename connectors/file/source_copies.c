#include "connectors/file/source_copies.h"

#include <ctype.h>

void copy_finder_reset(copy_finder *self) {
    if (self->by_path.slots == nullptr) return;
    file_index_free(&self->by_path);
    file_index_free(&self->by_head);
    *self = (copy_finder){};
}

static size_t head_length(const input_file *file) {
    uint64_t offset = file->place.frame.offset;
    return offset < FINGERPRINT_HEAD_BYTES ? (size_t)offset : FINGERPRINT_HEAD_BYTES;
}

// Rotation keeps the letters with which a name starts. Unrelated files may start alike inside.
static uint64_t key_of_head(uint64_t head, const char *path) {
    const char *name = path_name(path);
    size_t letters = 0;
    while (isalpha((unsigned char)name[letters])) letters++;
    return fingerprint_hash(head, name, letters);
}

static void index_table(copy_finder *self, const file_table *table) {
    if (self->by_path.slots != nullptr) return;
    self->by_path = file_index_new(table->count);
    self->by_head = file_index_new(table->count);
    for (size_t i = 0; i < table->count; i++) {
        input_file *file = table->files[i];
        if (file->forgotten || head_length(file) == 0) continue;
        file_index_put(&self->by_path, key_of_path(file->path), file);
        if (file->gone_ms == 0) continue;
        file_index_put(&self->by_head, key_of_head(file->place.head, file->path), file);
        self->has_head_of[head_length(file)] = self->any_gone = true;
    }
}

static buffer read_head(const file_table *table, const input_file *file) {
    buffer head = {};
    reader_peek(table->settings, file->path, file->fd, file->looked.size, &head);
    return head;
}

static bool starts_like(const buffer *head, const input_file *other) {
    size_t length = head_length(other);
    return head->length >= length && fingerprint_hash(0, head->data, length) == other->place.head;
}

// Equal contents alone are no proof: two deliveries of the same data are both to be read.
static bool may_come_from(const input_file *file, const input_file *gone) {
    if (gone == nullptr || gone->forgotten || gone->gone_ms == 0) return false;
    bool overwritten = gone->identity.inode == 0;
    if (strcmp(file->path, gone->path) == 0) return !overwritten && gone->gone_ms == file->found_ms;
    if (compression_of_path(gone->path) != COMPRESSION_NONE) return false;
    return overwritten || compression_of_path(file->path) != COMPRESSION_NONE;
}

input_file *copy_finder_find_gone(copy_finder *self, const file_table *table,
                                  const input_file *file) {
    index_table(self, table);
    if (!self->any_gone) return nullptr;
    buffer head = read_head(table, file);
    input_file *found = nullptr;
    uint64_t hash = 0;
    for (size_t length = 1; length <= head.length && length <= FINGERPRINT_HEAD_BYTES; length++) {
        hash = fingerprint_hash(hash, head.data + length - 1, 1);
        if (!self->has_head_of[length]) continue;
        input_file *gone = file_index_get(&self->by_head, key_of_head(hash, file->path));
        if (may_come_from(file, gone)) found = gone;
    }
    input_file *replaced = file_index_get(&self->by_path, key_of_path(file->path));
    if (may_come_from(file, replaced) && starts_like(&head, replaced)) found = replaced;
    buffer_free(&head);
    return found;
}

bool copy_finder_has_living(copy_finder *self, const file_table *table, const input_file *file) {
    index_table(self, table);
    bool found = false;
    for (const char *end = path_name(file->path); !found && *end != '\0'; end++) {
        if (strchr(".-_", *end) == nullptr) continue;
        uint64_t key = fingerprint_hash(0, file->path, (size_t)(end - file->path));
        const input_file *other = file_index_get(&self->by_path, key);
        if (other == nullptr || other->gone_ms != 0) continue;
        buffer head = read_head(table, file);
        found = starts_like(&head, other);
        buffer_free(&head);
    }
    return found;
}
