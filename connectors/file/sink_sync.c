#include "connectors/file/sink_sync.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

// Past this many, one sync of the file system costs less than a disk flush and a descriptor each.
enum { MAX_SINGLE_SYNCS = 64 };

bool sync_set_add(sync_set *self, int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0) return false;
    for (size_t i = self->count; i-- > 0;) {
        const sync_item *item = &self->items[i];
        if (item->device != status.st_dev) continue;
        if (item->whole_device || item->inode == status.st_ino) return true;
    }
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) return false;
    self->items = memory_grow(self->items, &self->capacity, self->count + 1, sizeof *self->items);
    self->items[self->count] = (sync_item){.fd = copy,
                                           .device = status.st_dev,
                                           .inode = status.st_ino,
                                           .is_directory = S_ISDIR(status.st_mode),
                                           .whole_device = self->count >= MAX_SINGLE_SYNCS};
    self->count++;
    return true;
}

static bool sync_one(const sync_set *self, const sync_item *item) {
    if (item->whole_device) return syncfs(item->fd) == 0;
    for (size_t i = MAX_SINGLE_SYNCS; i < self->count; i++) {
        if (self->items[i].device == item->device) return true;
    }
    return (item->is_directory ? fsync(item->fd) : fdatasync(item->fd)) == 0;
}

bool sync_set_run(sync_set *self) {
    // With every file on its way, the first sync's journal commit serves the others too.
    for (size_t i = 0; i < self->count; i++) {
        const sync_item *item = &self->items[i];
        if (!item->is_directory) sync_file_range(item->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    for (size_t i = 0; i < self->count; i++) {
        if (!sync_one(self, &self->items[i])) return false;
    }
    sync_set_free(self);
    return true;
}

void sync_set_free(sync_set *self) {
    for (size_t i = 0; i < self->count; i++) close(self->items[i].fd);
    free(self->items);
    *self = (sync_set){};
}
