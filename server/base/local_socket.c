#include "base/local_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"

typedef bool socket_action(int fd, const struct sockaddr_un *address);

// An address holds 107 bytes, so it names the directory by a descriptor.
static int open_socket(const char *directory, const char *name, int flags, socket_action *act) {
    int directory_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory_fd < 0) return -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", directory_fd, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    bool ready = fd >= 0 && act(fd, &address);
    int cause = errno;
    if (!ready && fd >= 0) close(fd);
    close(directory_fd);
    errno = cause;
    return ready ? fd : -1;
}

// The file takes its mode from the socket, so it is never open to others, whatever the umask.
static bool start_listening(int fd, const struct sockaddr_un *address) {
    unlink(address->sun_path);
    return fchmod(fd, 0600) == 0 &&
           bind(fd, (const struct sockaddr *)address, sizeof *address) == 0 &&
           listen(fd, SOMAXCONN) == 0;
}

static bool reach(int fd, const struct sockaddr_un *address) {
    return connect(fd, (const struct sockaddr *)address, sizeof *address) == 0;
}

int local_socket_listen(const char *directory, const char *name) {
    return open_socket(directory, name, SOCK_NONBLOCK, start_listening);
}

int local_socket_connect(const char *directory, const char *name) {
    return open_socket(directory, name, 0, reach);
}

void local_socket_remove(const char *directory, const char *name) {
    char *path = text_format("%s/%s", directory, name);
    unlink(path);
    free(path);
}
