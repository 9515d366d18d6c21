#include "connectors/file/source_streams.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

static int open_stream(const char *path, bool follow) {
    // Standard input may be a socket, which cannot be opened by name.
    if (strcmp(path, "/dev/stdin") == 0) return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    // A named pipe never ends for a reader that is also a writer, so writers can come and go.
    bool is_named = strncmp(path, "/dev/", 5) != 0 && strncmp(path, "/proc/", 6) != 0;
    int flags = O_NONBLOCK | O_CLOEXEC | O_NOCTTY;
    int fd = follow && is_named ? open(path, O_RDWR | flags) : -1;
    return fd >= 0 ? fd : open(path, O_RDONLY | flags);
}

static bool has_path(const stream_set *self, const char *path) {
    for (size_t i = 0; i < self->count; i++) {
        if (strcmp(self->feeds[i].name, path) == 0) return true;
    }
    return false;
}

bool stream_set_add(stream_set *self, const path_list *paths, const parsing *rules, bool follow,
                    error *err) {
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        if (has_path(self, path)) continue;
        int fd = open_stream(path, follow);
        if (fd < 0) return error_system(err, "cannot read %s", path);
        self->feeds =
            memory_grow(self->feeds, &self->capacity, self->count + 1, sizeof *self->feeds);
        self->feeds[self->count++] = feed_open(fd, path, rules);
    }
    return true;
}

void stream_set_close(stream_set *self) {
    for (size_t i = 0; i < self->count; i++) {
        close(self->feeds[i].fd);
        feed_close(&self->feeds[i]);
    }
    free(self->feeds);
}

read_result stream_set_read(stream_set *self, parsing *rules, waker *alarm, int64_t *wake_ms,
                            batch *out, error *err) {
    read_result all = READ_END;
    for (size_t i = 0; i < self->count; i++) {
        feed *next = &self->feeds[self->turn++ % self->count];
        read_result result = feed_read(next, rules, alarm, wake_ms, out, err);
        if (result == READ_BATCH || result == READ_FAILED) return result;
        if (result == READ_WAIT) all = READ_WAIT;
    }
    return all;
}
