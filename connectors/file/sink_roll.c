// Rolling: a target's events as a series of numbered pieces.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/memory.h"
#include "connectors/file/sink_files.h"
#include "connectors/file/sink_path.h"

enum { MAX_PIECES = 999999999 };

static bool series_is_busy(const sink_files *self, const char *name, error *err) {
    return error_set(err, "another pipeline is writing to %s%s; give each a path of its own",
                     self->prefix, name);
}

// Between pieces there is no file to lock, so this locks a byte of the directory, chosen by the
// name. A directory takes only shared locks, but a rival's can be seen.
static bool lock_series(const sink_files *self, const sink_target *series, error *err) {
    off_t byte = (off_t)(XXH3_64bits(series->name, strlen(series->name)) >> 2);
    struct flock own = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    struct flock rival = own;
    rival.l_type = F_WRLCK;
    if (fcntl(self->root_fd, F_OFD_SETLK, &own) != 0 ||
        fcntl(self->root_fd, F_OFD_GETLK, &rival) != 0) {
        return error_system(err, "cannot lock %s%s", self->prefix, series->name);
    }
    return rival.l_type == F_UNLCK || series_is_busy(self, series->name, err);
}

static void note_entry(sink_files *self, const char *directory, const char *entry) {
    char *name = text_format("%s%s", directory, entry);
    uint64_t number;
    char *series = sink_path_series(name, &number);
    if (series != nullptr && (self->fixed == nullptr || strcmp(series, self->fixed->name) == 0)) {
        buffer_append(&sink_target_named(self, series)->found, name, strlen(name) + 1);
    }
    free(series);
    free(name);
}

// One listing serves every series in the directory.
static bool list_directory(sink_files *self, const char *name, error *err) {
    char *key = text_copy_length(name, (size_t)(sink_path_base(name) - name));
    sink_target *directory = sink_target_named(self, key);
    free(key);
    if (directory->listed) return true;
    directory->listed = true;
    int parent = sink_path_open_parent(self->root_fd, name, false, nullptr);
    struct dirent **entries = nullptr;
    int count = parent < 0 ? -1 : scandirat(parent, ".", &entries, nullptr, alphasort);
    if (parent >= 0) close(parent);
    for (int i = 0; i < count; i++) {
        note_entry(self, directory->name, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return count >= 0 || errno == ENOENT ||
           error_system(err, "cannot list the directory of %s%s", self->prefix, name);
}

bool sink_remove(sink_files *self, const char *name, error *err) {
    if (!sink_refuse_input(self, name, err)) return false;
    sync_set *unsynced = self->host->durable ? &self->unsynced : nullptr;
    int parent = sink_path_open_parent(self->root_fd, name, false, unsynced);
    int fd = openat(parent, sink_path_base(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool removed;
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0) {
        removed = series_is_busy(self, name, err);
    } else {
        removed = (parent >= 0 && unlinkat(parent, sink_path_base(name), 0) == 0) ||
                  errno == ENOENT || error_system(err, "cannot remove %s%s", self->prefix, name);
    }
    if (fd >= 0) close(fd);
    if (parent >= 0) close(parent);
    return removed;
}

// A crash between making a part and claiming it leaves it empty.
static bool is_unclaimed_part(const sink_files *self, const char *name) {
    char *piece = sink_path_piece_of_part(name);
    file_facts facts;
    bool unclaimed = piece != nullptr && mark_look(self->root_fd, name, &facts) && facts.size == 0;
    free(piece);
    return unclaimed;
}

static bool meet_piece(sink_files *self, sink_target *series, const char *name, error *err) {
    uint64_t number = 0;
    free(sink_path_series(name, &number));
    if (number <= series->last_piece) return true;
    if (sink_replaces(self) || is_unclaimed_part(self, name)) {
        return sink_remove(self, name, err);
    }
    series->last_piece = number;
    return self->append ||
           error_set(err,
                     "%s%s already exists, and this pipeline did not write it; move the old pieces "
                     "away, or set append = true to number new ones after them",
                     self->prefix, name);
}

bool sink_series_start(sink_files *self, sink_target *series, error *err) {
    char *first = sink_path_piece(series->name, series->last_piece + 1, self->roll_ms > 0 ? 0 : -1);
    bool started = sink_refuse_input(self, first, err) &&
                   (self->fixed == nullptr || lock_series(self, series, err)) &&
                   list_directory(self, series->name, err);
    free(first);
    // All are checked before any is removed.
    FOR_EACH_NAME(name, &series->found) started = started && sink_refuse_input(self, name, err);
    FOR_EACH_NAME(name, &series->found) started = started && meet_piece(self, series, name, err);
    buffer_free(&series->found);
    return started;
}

static sink_file *start_piece(sink_files *self, sink_target *series, const sink_events *events,
                              error *err) {
    if (series->last_piece == MAX_PIECES) {
        error_set(err, "%s%s has used all its piece numbers", self->prefix, series->name);
        return nullptr;
    }
    int64_t start_ms = self->roll_ms > 0 ? clock_wall_ms() / self->roll_ms * self->roll_ms : -1;
    char *name = sink_path_piece(series->name, ++series->last_piece, start_ms);
    char *part = sink_path_part(name);
    sink_file *piece = series->piece = sink_file_new(self, part, events->format);
    piece->series = series;
    piece->mark.piece = series->last_piece;
    piece->mark.piece_bytes = layout_frame_size(events->format, events->header_length);
    piece->mark.period_end_ms = start_ms + self->roll_ms;
    bool allowed = sink_refuse_input(self, name, err);
    free(part);
    free(name);
    return allowed ? piece : nullptr;
}

static bool has_room(const sink_files *self, const sink_file *piece, size_t size) {
    return self->roll_bytes == 0 || piece->mark.piece_bytes + size <= self->roll_bytes;
}

sink_file *sink_series_place(sink_files *self, sink_target *series, const sink_events *events,
                             size_t *count, error *err) {
    size_t size = layout_event_size(events->format, events->lengths[0]);
    sink_file *piece = series->piece;
    if (piece != nullptr && (!has_room(self, piece, size) || sink_piece_is_due(self, piece)) &&
        !sink_piece_finish(self, piece, err)) {
        return nullptr;
    }
    if (series->piece == nullptr) piece = start_piece(self, series, events, err);
    if (piece == nullptr) return nullptr;
    piece->mark.piece_bytes += size;
    for (*count = 1; *count < events->count; ++*count) {
        size = layout_event_size(events->format, events->lengths[*count]);
        if (!has_room(self, piece, size)) break;
        piece->mark.piece_bytes += size;
    }
    return piece;
}

bool sink_piece_is_due(const sink_files *self, const sink_file *piece) {
    return self->roll_ms > 0 && clock_wall_ms() >= piece->mark.period_end_ms;
}

bool sink_piece_finish(sink_files *self, sink_file *piece, error *err) {
    piece->finishing = true;
    if (piece->series->piece == piece) piece->series->piece = nullptr;
    return piece->queued || sink_file_end(self, piece, err);
}

// Not RENAME_NOREPLACE, which network file systems lack.
static bool rename_part(int parent, const char *part, const char *piece) {
    if (faccessat(parent, part, F_OK, 0) != 0) return false;
    if (faccessat(parent, piece, F_OK, 0) != 0) return renameat(parent, part, parent, piece) == 0;
    errno = EEXIST;
    return false;
}

bool sink_piece_publish(const sink_files *self, const char *part, sync_set *unsynced, error *err) {
    char *piece = sink_path_piece_of_part(part);
    int parent = sink_path_open_parent(self->root_fd, part, false, unsynced);
    bool published =
        (parent >= 0 && rename_part(parent, sink_path_base(part), sink_path_base(piece))) ||
        errno == ENOENT ||
        error_system(err, "cannot give %s%s its final name %s", self->prefix, part,
                     sink_path_base(piece));
    fault_pass(FAULT_FILE_RENAMED);
    if (parent >= 0) close(parent);
    free(piece);
    return published;
}
