#include "store/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "store/internal.h"

static bool refuse_existing(const char *path, error *err) {
    return error_set(err, "%s exists, and a backup replaces nothing; choose a new name", path);
}

bool store_check_backup_path(const char *path, error *err) {
    struct stat status;
    if (path[0] == '\0') return error_set(err, "a backup needs a file name");
    if (store_owns_path(path)) {
        return error_set(err, "%s is part of a data directory; choose another name", path);
    }
    if (lstat(path, &status) == 0) return refuse_existing(path, err);
    // SQLite would apply the log of an earlier file of that name to the copy.
    char *leftover = text_format("%s-wal", path);
    bool is_clear = lstat(leftover, &status) != 0 || refuse_existing(leftover, err);
    free(leftover);
    return is_clear;
}

// One step is one read transaction. Smaller ones would start over after each commit.
static bool copy_pages(store *from, char *draft, error *err) {
    store to = {.path = draft};
    bool copied = sql_connect(&to, draft, SQLITE_OPEN_READWRITE, err) &&
                  sql_script(&to, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", err);
    if (copied) {
        sqlite3_backup *copy = sqlite3_backup_init(to.db, "main", from->db, "main");
        int status = copy != nullptr ? sqlite3_backup_step(copy, -1) : sqlite3_errcode(to.db);
        sqlite3_backup_finish(copy);
        copied = status == SQLITE_DONE || error_set(err, "%s", sqlite3_errstr(status));
    }
    sql_disconnect(&to);
    return copied;
}

// Unlike a rename, a link fails if the name has been taken meanwhile.
static bool publish(const char *draft, const char *path, error *err) {
    char *copy = text_copy(path);
    bool published = files_sync_path(draft) && link(draft, path) == 0 && unlink(draft) == 0 &&
                     files_sync_path(dirname(copy));
    if (!published) error_system(err, "cannot write %s", path);
    free(copy);
    return published;
}

static bool write_copy(store *from, const char *path, error *err) {
    // With "./", SQLite cannot take the name for a URI.
    char *draft = text_format("%s%s.partial-XXXXXX", path[0] == '/' ? "" : "./", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool written = fd >= 0 || error_system(err, "cannot write %s", path);
    if (written) {
        close(fd);
        written = (copy_pages(from, draft, err) || error_wrap(err, "cannot write %s", path)) &&
                  publish(draft, path, err);
        if (!written) unlink(draft);
    }
    free(draft);
    return written;
}

bool store_back_up(const char *directory, const char *path, error *err) {
    store *from = store_open(directory, STORE_READ, err);
    bool written =
        from != nullptr && store_check_backup_path(path, err) && write_copy(from, path, err);
    store_close(from);
    return written;
}
