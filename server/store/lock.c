// Each lock is one byte of neap.lock. They belong to the open file, not to the process, so two
// stores in one process exclude each other too.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "store/internal.h"

// A pipeline's byte lies past the server's by its id, which is at least 1.
enum { BYTE_QUEUE, BYTE_WRITING, BYTE_SERVER };

// Far past any pipeline's byte.
static const int64_t BYTE_FIRST_LETTERS = (int64_t)1 << 40;

// An owner that has just been killed keeps its lock until the kernel has cleared it away.
enum { OWNER_GRACE_MS = 500, OWNER_RETRY_MICROSECONDS = 5000 };

static bool set_lock(store *self, int command, short type, int64_t byte) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    while (fcntl(self->lock_fd, command, &range) != 0) {
        if (errno != EINTR) return false;
    }
    return true;
}

bool lock_open(store *self, error *err) {
    char *path = text_format("%s/neap.lock", self->directory);
    self->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    free(path);
    return self->lock_fd >= 0 ||
           error_system(err, "cannot use %s as the data directory", self->directory);
}

// A waiter holds the queue lock, so the present writer cannot come straight back ahead of it.
bool lock_writing(store *self, error *err) {
    bool locked = (set_lock(self, F_OFD_SETLKW, F_WRLCK, BYTE_QUEUE) &&
                   set_lock(self, F_OFD_SETLKW, F_WRLCK, BYTE_WRITING)) ||
                  error_system(err, "cannot lock %s", self->path);
    set_lock(self, F_OFD_SETLK, F_UNLCK, BYTE_QUEUE);
    return locked;
}

void unlock_writing(store *self) {
    set_lock(self, F_OFD_SETLK, F_UNLCK, BYTE_WRITING);
}

bool lock_is_wanted(store *self) {
    struct flock range = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = BYTE_QUEUE, .l_len = 1};
    return !self->is_scratch && fcntl(self->lock_fd, F_OFD_GETLK, &range) == 0 &&
           range.l_type != F_UNLCK;
}

// Leaves `err` as it is if another holds the lock.
static bool lock_as_owner(store *self, int64_t byte, error *err) {
    int64_t deadline_ms = clock_steady_ms() + OWNER_GRACE_MS;
    while (!set_lock(self, F_OFD_SETLK, F_WRLCK, byte)) {
        if (errno != EAGAIN) return error_system(err, "cannot lock %s", self->path);
        if (clock_steady_ms() > deadline_ms) return false;
        usleep(OWNER_RETRY_MICROSECONDS);
    }
    return true;
}

bool lock_letters(store *self, int64_t log, const char *pipeline, error *err) {
    if (set_lock(self, F_OFD_SETLK, F_WRLCK, BYTE_FIRST_LETTERS + log)) return true;
    if (errno != EAGAIN) return error_system(err, "cannot lock %s", self->path);
    return error_set(
        err,
        "the dead letters of \"%s\" are being replayed or dropped; try again when that is done",
        pipeline);
}

void unlock_letters(store *self, int64_t log) {
    set_lock(self, F_OFD_SETLK, F_UNLCK, BYTE_FIRST_LETTERS + log);
}

bool lock_pipeline(store *self, int64_t id, const char *name, error *err) {
    error_set(err,
              "pipeline \"%s\" is already running in %s; stop it first, or choose another data "
              "directory",
              name, self->directory);
    return lock_as_owner(self, BYTE_SERVER + id, err);
}

bool lock_server(store *self, error *err) {
    error_set(err, "a server is already running in %s; stop it, or choose another data directory",
              self->directory);
    return lock_as_owner(self, BYTE_SERVER, err);
}
