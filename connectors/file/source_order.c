#include "connectors/file/source_order.h"

#include <fcntl.h>
#include <unistd.h>

static bool is_lost(const input_file *file) {
    return file->gone_ms != 0 && file->fd < 0 && !file->forgotten;
}

static bool awaits_first_read(const input_file *file) {
    return (file->due || file->look_ms != LOOK_NEVER) && file->gone_ms == 0 && !file->is_original &&
           file->seen.size > 0 && read_place_is_start(&file->place);
}

// A file that cannot be opened is reported when its turn comes.
static input_file *original_by_contents(copy_finder *copies, const file_table *table,
                                        const input_file *file) {
    input_file probe = *file;
    probe.looked = file->seen;
    probe.fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (probe.fd < 0) return nullptr;
    input_file *original = copy_finder_find_gone(copies, table, &probe);
    close(probe.fd);
    return original;
}

// Of an original that was never read, only the name is known.
static input_file *original_by_name(const file_index *lost, const input_file *file) {
    if (compression_of_path(file->path) == COMPRESSION_NONE) return nullptr;
    size_t length = (size_t)(strrchr(file->path, '.') - file->path);
    input_file *original = file_index_get(lost, fingerprint_hash(0, file->path, length));
    return original != nullptr && read_place_is_start(&original->place) ? original : nullptr;
}

static void swap_turns(file_table *table, input_file *one, input_file *other) {
    uint64_t serial = one->serial;
    one->serial = other->serial;
    other->serial = serial;
    file_table_save(table, one);
    file_table_save(table, other);
}

void order_copies(file_table *table) {
    size_t lost_count = 0;
    size_t new_count = 0;
    for (size_t i = 0; i < table->count; i++) {
        lost_count += is_lost(table->files[i]);
        new_count += awaits_first_read(table->files[i]);
    }
    if (lost_count == 0 || new_count == 0) return;
    copy_finder copies = {};
    file_index lost = file_index_new(lost_count);
    for (size_t i = 0; i < table->count; i++) {
        input_file *file = table->files[i];
        if (is_lost(file)) file_index_put(&lost, key_of_path(file->path), file);
        if (!awaits_first_read(file)) continue;
        input_file *original = original_by_contents(&copies, table, file);
        if (original == nullptr) original = original_by_name(&lost, file);
        if (original != nullptr && is_lost(original) && original->serial < file->serial) {
            swap_turns(table, original, file);
        }
    }
    copy_finder_reset(&copies);
    file_index_free(&lost);
    file_table_sort(table);
}
