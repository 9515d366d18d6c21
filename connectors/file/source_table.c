#include "connectors/file/source_table.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

// A file that is gone may come back with its volume, or as a compressed copy. The contents of one
// that was written over can only come back as a copy, and some files are written over all the time.
enum { KEEP_GONE_MS = 24 * 3600 * 1000, KEEP_OVERWRITTEN_MS = 3600 * 1000 };

static void append_file(file_table *self, input_file *file) {
    self->files = memory_grow(self->files, &self->capacity, self->count + 1, sizeof *self->files);
    self->files[self->count++] = file;
    if (file->serial > self->last_serial) self->last_serial = file->serial;
}

static int compare_serials(const void *a, const void *b) {
    uint64_t first = (*(input_file *const *)a)->serial;
    uint64_t second = (*(input_file *const *)b)->serial;
    return (first > second) - (first < second);
}

void file_table_sort(file_table *self) {
    if (self->count > 0) qsort(self->files, self->count, sizeof *self->files, compare_serials);
}

bool file_table_open(file_table *self, const connector_host *host, const read_settings *settings,
                     error *err) {
    *self = (file_table){.host = host, .settings = settings, .lock = PTHREAD_MUTEX_INITIALIZER};
    note saved;
    for (size_t cursor = 0; notes_next(&host->saved, &cursor, &saved);) {
        if (!input_file_is_note(&saved)) continue;
        input_file *file = input_file_load(&saved, err);
        if (file == nullptr) return false;
        append_file(self, file);
    }
    file_table_sort(self);
    return true;
}

void file_table_free(file_table *self) {
    for (size_t i = 0; i < self->count; i++) input_file_free(self->files[i]);
    free(self->files);
    notes_free(&self->changes);
    path_list_free(&self->directories);
    path_list_free(&self->streams);
    free(self->identities);
}

input_file *file_table_add(file_table *self, const char *path, const file_status *status) {
    input_file *file =
        input_file_new(self->last_serial + 1, path, read_place_start(self->settings, path));
    file->identity = status->identity;
    file->found_ms = self->scanned_ms;
    file->scan = self->scan;
    file->seen = status->version;
    file->due = true;
    append_file(self, file);
    return file;
}

void file_table_save(file_table *self, const input_file *file) {
    if (self->host->durable) input_file_save(file, &self->changes);
}

static bool has_expired(const input_file *file, int64_t now_ms) {
    if (file->gone_ms == 0 || file->fd >= 0) return false;
    if (file->identity.inode == 0 && read_place_is_start(&file->place)) return true;
    return now_ms - file->gone_ms >
           (file->identity.inode != 0 ? KEEP_GONE_MS : KEEP_OVERWRITTEN_MS);
}

void file_table_tidy(file_table *self) {
    int64_t now_ms = clock_wall_ms();
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        input_file *file = self->files[i];
        if (!file->forgotten && has_expired(file, now_ms)) {
            file->forgotten = true;
            file_table_save(self, file);
        }
        if (file->forgotten) {
            input_file_free(file);
        } else {
            self->files[kept++] = file;
        }
    }
    self->count = kept;
}

static int compare_identities(const void *a, const void *b) {
    return memcmp(a, b, sizeof(file_identity));
}

void file_table_publish(file_table *self) {
    file_identity *identities = memory_zeroed(self->count + 1, sizeof *identities);
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->files[i]->scan == self->scan) identities[count++] = self->files[i]->identity;
    }
    qsort(identities, count, sizeof *identities, compare_identities);
    pthread_mutex_lock(&self->lock);
    free(self->identities);
    self->identities = identities;
    self->identity_count = count;
    pthread_mutex_unlock(&self->lock);
}

bool file_table_has_identity(file_table *self, file_identity identity) {
    pthread_mutex_lock(&self->lock);
    bool found = bsearch(&identity, self->identities, self->identity_count, sizeof identity,
                         compare_identities) != nullptr;
    pthread_mutex_unlock(&self->lock);
    return found;
}
