// Files and directories that must reach the disk before a commit. A zeroed set is empty and ready.
#pragma once

#include <stddef.h>
#include <sys/types.h>

typedef struct sync_item {
    int fd;
    dev_t device;
    ino_t inode;
    bool is_directory;
    bool whole_device;
} sync_item;

typedef struct sync_set {
    sync_item *items;
    size_t count;
    size_t capacity;
} sync_set;

// Keeps a descriptor of its own. Both set errno on failure.
bool sync_set_add(sync_set *self, int fd);
// Syncs everything and empties the set.
bool sync_set_run(sync_set *self);
void sync_set_free(sync_set *self);
