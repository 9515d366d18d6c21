// Compares the table with the disk. A file is known by its identity, whatever it is now called.
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "connectors/file/source_index.h"
#include "connectors/file/source_table.h"

typedef struct scan {
    file_table *table;

    size_t known; // files from before this scan
    file_index by_identity;
    file_index by_former_path;
} scan;

static input_file *find_file(const scan *self, const file_status *status) {
    input_file *file = file_index_get(&self->by_identity, key_of_identity(status->identity));
    return file != nullptr && file_identity_equals(file->identity, status->identity) ? file
                                                                                     : nullptr;
}

static void see(scan *self, input_file *file, const char *path, const file_status *status,
                bool rotated) {
    bool moved = strcmp(file->path, path) != 0 || file->rotated != rotated || file->gone_ms != 0;
    file->scan = self->table->scan;
    file->seen = status->version;
    bool is_finished =
        file->done || (file->finished.size > 0 && file_version_equals(file->finished, file->seen));
    file->due |= !is_finished && (moved || !file_version_equals(file->looked, file->seen));
    if (!moved) return;
    char *former = file->path;
    file->path = text_copy(path);
    free(former);
    file->rotated = rotated;
    file->gone_ms = 0;
    file_table_save(self->table, file);
}

// Sets `*usable` if the path is something to read.
static bool take_match(scan *self, const char *path, bool is_literal, bool *usable, error *err) {
    file_status status;
    if (!file_status_of_path(path, &status)) {
        return errno == ENOENT || errno == ENOTDIR || error_system(err, "cannot read %s", path);
    }
    if (!S_ISREG(status.mode) && !is_literal) return true;
    if (S_ISDIR(status.mode)) {
        return error_set(err, "%s is a directory; to read the files in it, write \"%s/*\"", path,
                         path);
    }
    *usable = true;
    input_file *file = find_file(self, &status);
    if (!S_ISREG(status.mode)) {
        path_list_add(&self->table->streams, text_copy(path));
    } else if (file != nullptr && file->scan != self->table->scan) {
        see(self, file, path, &status, false);
    } else if (file == nullptr) {
        file = file_table_add(self->table, path, &status);
        file_index_put(&self->by_identity, key_of_identity(file->identity), file);
    }
    return true;
}

static void index_files(scan *self, size_t matches) {
    const file_table *table = self->table;
    self->by_identity = file_index_new(table->count + matches);
    self->by_former_path = file_index_new(table->count);
    for (size_t i = 0; i < table->count; i++) {
        input_file *file = table->files[i];
        if (file->identity.inode == 0 || file->forgotten) continue;
        file_index_put(&self->by_identity, key_of_identity(file->identity), file);
        if (file->gone_ms == 0)
            file_index_put(&self->by_former_path, key_of_path(file->path), file);
    }
}

static bool take_matches(scan *self, const char *pattern, const path_list *found, error *err) {
    bool usable = false;
    for (size_t i = 0; i < found->count; i++) {
        bool is_literal = !glob_has_wildcards(pattern) || strcmp(found->items[i], pattern) == 0;
        if (!take_match(self, found->items[i], is_literal, &usable, err)) return false;
    }
    if (!usable && self->table->missing == nullptr) self->table->missing = pattern;
    return true;
}

static bool match_patterns(scan *self, error *err) {
    const options *given = self->table->host->options;
    path_list *found = memory_zeroed(given->count, sizeof *found); // for each option
    size_t matches = 0;
    bool done = true;
    for (const option *each = nullptr;
         done && (each = option_next(given, "path", each)) != nullptr;) {
        path_list *list = &found[each - given->items];
        done = glob_expand(each->text, given, list, &self->table->directories, err);
        matches += list->count;
    }
    index_files(self, matches);
    for (const option *each = nullptr;
         done && (each = option_next(given, "path", each)) != nullptr;) {
        done = take_matches(self, each->text, &found[each - given->items], err);
    }
    for (size_t i = 0; i < given->count; i++) path_list_free(&found[i]);
    free(found);
    return done;
}

static bool is_unseen(const scan *self, const input_file *file) {
    return file->scan != self->table->scan && file->identity.inode != 0 && !file->forgotten;
}

// Of a file that was empty, only the name can show that it is not a stranger with a reused inode.
static bool may_be_renamed_to(const input_file *file, const char *path) {
    const char *name = path_name(file->path);
    return !read_place_is_start(&file->place) ||
           strncmp(name, path_name(path), strcspn(name, ".")) == 0;
}

static void search_directory(scan *self, const char *directory) {
    DIR *listing = opendir(directory[0] != '\0' ? directory : ".");
    if (listing == nullptr) return;
    for (const struct dirent *entry; (entry = readdir(listing)) != nullptr;) {
        char *path = text_format("%s%s", directory, entry->d_name);
        file_status status;
        input_file *file = file_status_of_path(path, &status) ? find_file(self, &status) : nullptr;
        if (file != nullptr && is_unseen(self, file) && strcmp(file->path, path) != 0 &&
            may_be_renamed_to(file, path)) {
            see(self, file, path, &status, true);
        }
        free(path);
    }
    closedir(listing);
}

static void mark_gone(scan *self, input_file *file) {
    if (file->gone_ms == 0) {
        if (file->fd < 0 && !file->done && file->finished.size == 0 &&
            file->seen.size > file->place.frame.offset) {
            log_printf(LOG_WARN, "%s was removed before it could be read to its end", file->path);
        }
        file->gone_ms = self->table->scanned_ms;
        file_table_save(self->table, file);
    }
    file->due = file->fd >= 0; // its writer may still have it open too
}

static void look_for_unmatched(scan *self) {
    file_table *table = self->table;
    file_index searched = file_index_new(self->known);
    for (size_t i = 0; i < self->known; i++) {
        input_file *file = table->files[i];
        if (!is_unseen(self, file)) continue;
        file_status status;
        if (file->gone_ms == 0 && file_status_of_path(file->path, &status) &&
            file_identity_equals(status.identity, file->identity)) {
            // Unless it was rotated here, the script has stopped asking for it.
            if (file->rotated) see(self, file, file->path, &status, true);
            continue;
        }
        char *directory = path_directory(file->path);
        bool is_news = file->gone_ms == 0 || table->scan == 1;
        if (is_news && file_index_get(&searched, key_of_path(directory)) == nullptr) {
            file_index_put(&searched, key_of_path(directory), file);
            search_directory(self, directory);
        }
        free(directory);
        if (is_unseen(self, file)) mark_gone(self, file);
    }
    file_index_free(&searched);
}

// Rotation gives older files longer names and higher numbers.
static int compare_ages(const void *a, const void *b) {
    const input_file *first = *(input_file *const *)a;
    const input_file *second = *(input_file *const *)b;
    if (first->seen.modified_ns == second->seen.modified_ns) {
        return strverscmp(second->path, first->path);
    }
    return first->seen.modified_ns < second->seen.modified_ns ? -1 : 1;
}

// If a new file has taken a known one's name, names no longer tell the order, and age must.
static void enter_new_files(scan *self) {
    file_table *table = self->table;
    size_t count = table->count - self->known;
    if (count == 0) return;
    input_file **files = table->files + self->known;
    uint64_t serial = files[0]->serial;
    bool rotation = false;
    for (size_t i = 0; i < count; i++) {
        rotation |= file_index_get(&self->by_former_path, key_of_path(files[i]->path)) != nullptr;
    }
    if (rotation) qsort(files, count, sizeof *files, compare_ages);
    for (size_t i = 0; i < count; i++) {
        files[i]->serial = serial + i;
        file_table_save(table, files[i]);
    }
}

bool file_table_scan(file_table *self, error *err) {
    self->scan++;
    self->scanned_ms = clock_wall_ms();
    self->missing = nullptr;
    path_list_free(&self->directories);
    path_list_free(&self->streams);
    scan run = {.table = self, .known = self->count};
    bool done = match_patterns(&run, err);
    if (done) {
        look_for_unmatched(&run);
        enter_new_files(&run);
        file_table_publish(self);
    }
    file_index_free(&run.by_identity);
    file_index_free(&run.by_former_path);
    return done;
}
