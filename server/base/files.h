// Steps on files and directories that take more than one system call. Each sets errno on failure.
#pragma once

#include <stddef.h>
#include <sys/types.h>

// Writes all of it, waiting for room if the descriptor is non-blocking.
bool files_write_all(int fd, const void *bytes, size_t length);
// Puts a file's contents, or a directory's entries, on disk.
bool files_sync_path(const char *path);
// Makes the directory with `mode`, and any missing parents. With `durable`, they outlast a power
// cut.
bool files_make_directory(const char *path, mode_t mode, bool durable);
// Whether both paths exist and lead to one file.
bool files_are_same(const char *path, const char *other);
// Raises the limit on open files as far as it may, since the usual 1,024 is few for connections.
void files_allow_many(void);
