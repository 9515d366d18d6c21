#include "queue/bell.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/memory.h"
#include "store/queues.h"

static unsigned bell_of(const char *queue) {
    return (unsigned)(XXH3_64bits(queue, strlen(queue)) % BELL_COUNT);
}

static int open_bell(const store *data, const char *queue, int access, error *err) {
    char *folder = text_format("%s/bells", store_directory(data));
    char *path = text_format("%s/%02x", folder, bell_of(queue));
    int flags = access | O_NONBLOCK | O_CLOEXEC;
    int fd = open(path, flags);
    if (fd < 0 && errno == ENOENT && (mkdir(folder, 0700) == 0 || errno == EEXIST) &&
        (mkfifo(path, 0600) == 0 || errno == EEXIST)) {
        fd = open(path, flags);
    }
    if (fd < 0) error_system(err, "cannot open %s, which wakes the readers of a queue", path);
    free(path);
    free(folder);
    return fd;
}

// Opening only for writing would fail while nobody listens, and miss one who starts just then.
bool bell_hold(bell_grip *self, const store *data, const char *queue, error *err) {
    int *fd = &self->fds[bell_of(queue)];
    if (*fd <= 0) *fd = open_bell(data, queue, O_RDWR, err);
    return *fd > 0;
}

void bell_ring(bell_grip *self) {
    for (int *fd = self->fds; fd < self->fds + BELL_COUNT; fd++) {
        if (*fd > 0) close(*fd);
        *fd = 0;
    }
}

bool bell_listen(int *fd, const store *data, const char *queue, error *err) {
    if (*fd >= 0) close(*fd);
    *fd = open_bell(data, queue, O_RDONLY, err);
    return *fd >= 0;
}
