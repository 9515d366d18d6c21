// A sink's targets by name, and the paths that this process's sinks have taken.
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "connectors/file/sink_files.h"
#include "connectors/file/sink_path.h"

enum { FIRST_BUCKET_COUNT = 16 };

// Locks cover only open files, and a sink with many targets keeps most of them closed.
static void *reserved_paths;
static pthread_mutex_t reserved_lock = PTHREAD_MUTEX_INITIALIZER;

// Names come from events. The table's address is the seed, so that no input can be made to collide.
static sink_target **bucket_of(const sink_files *self, const char *name) {
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), (uintptr_t)self->buckets);
    return &self->buckets[hash & (self->bucket_count - 1)];
}

static void insert(sink_files *self, sink_target *target) {
    sink_target **bucket = bucket_of(self, target->name);
    target->next = *bucket;
    *bucket = target;
}

static void grow(sink_files *self) {
    sink_target **old = self->buckets;
    size_t old_count = self->bucket_count;
    self->bucket_count = old_count > 0 ? 2 * old_count : FIRST_BUCKET_COUNT;
    self->buckets = memory_zeroed(self->bucket_count, sizeof *self->buckets);
    for (size_t i = 0; i < old_count; i++) {
        for (sink_target *target = old[i], *next; target != nullptr; target = next) {
            next = target->next;
            insert(self, target);
        }
    }
    free(old);
}

static sink_target *find(const sink_files *self, const char *name) {
    sink_target *target = self->bucket_count > 0 ? *bucket_of(self, name) : nullptr;
    while (target != nullptr && strcmp(target->name, name) != 0) target = target->next;
    return target;
}

sink_target *sink_target_named(sink_files *self, const char *name) {
    sink_target *target = find(self, name);
    if (target != nullptr) return target;
    if (self->target_count++ == self->bucket_count) grow(self);
    target = memory_zeroed(1, sizeof *target);
    target->name = text_copy(name);
    insert(self, target);
    return target;
}

sink_target *sink_target_at(sink_files *self, const char *path) {
    sink_target *target = find(self, path);
    if (target != nullptr) return target;
    char *name = sink_path_normal(path);
    target = sink_target_named(self, name);
    free(name);
    return target;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(a, b);
}

bool sink_target_reserve(sink_files *self, sink_target *target, error *err) {
    char *path = text_format("%s/%s", self->real_root, target->name);
    pthread_mutex_lock(&reserved_lock);
    char **holder = tsearch(path, &reserved_paths, compare_paths);
    bool taken = holder == nullptr || *holder != path;
    pthread_mutex_unlock(&reserved_lock);
    if (!taken) {
        target->reserved = path;
        return true;
    }
    free(path);
    return error_set(err, "two sinks write to %s%s; merge their streams into one sink",
                     self->prefix, target->name);
}

void sink_targets_free(sink_files *self) {
    pthread_mutex_lock(&reserved_lock);
    for (size_t i = 0; i < self->bucket_count; i++) {
        for (sink_target *target = self->buckets[i], *next; target != nullptr; target = next) {
            next = target->next;
            if (target->reserved != nullptr)
                tdelete(target->reserved, &reserved_paths, compare_paths);
            buffer_free(&target->found);
            free(target->reserved);
            free(target->name);
            free(target);
        }
    }
    pthread_mutex_unlock(&reserved_lock);
    free(self->buckets);
}
