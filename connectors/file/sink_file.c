// Input and output on one file of the sink.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/files.h"
#include "base/log.h"
#include "base/memory.h"
#include "connectors/file/sink_files.h"
#include "connectors/file/sink_path.h"

enum { MAX_OPEN_FILES = 32, WRITEBACK_STEP_BYTES = 4 << 20, KEPT_BUFFER_BYTES = 1 << 20 };

sink_file *sink_file_new(sink_files *self, const char *name, format kind) {
    sink_file *file = memory_zeroed(1, sizeof *file);
    file->path = text_format("%s%s", self->prefix, name);
    file->name = file->path + strlen(self->prefix);
    file->format = kind;
    file->fd = -1;
    char *piece = sink_path_piece_of_part(name);
    file->compression = compression_of_path(piece != nullptr ? piece : name);
    free(piece);
    self->files = memory_grow(self->files, &self->file_capacity, self->file_count + 1, sizeof file);
    self->files[self->file_count++] = file;
    return file;
}

static void drop_descriptor(sink_files *self, sink_file *file) {
    if (file->fd < 0) return;
    // A sync set may hold a copy of the descriptor, which would keep the lock.
    flock(file->fd, LOCK_UN);
    close(file->fd);
    file->fd = -1;
    file->watched = false;
    self->open_count--;
}

void sink_file_free(sink_files *self, sink_file *file) {
    drop_descriptor(self, file);
    buffer_free(&file->header);
    buffer_free(&file->held);
    free(file->path);
    free(file);
}

bool sink_refuse_input(sink_files *self, const char *name, error *err) {
    char *path = text_format("%s%s", self->prefix, name);
    bool allowed = self->host->may_write(self->host, path, err);
    free(path);
    return allowed;
}

static bool open_descriptor(sink_files *self, sink_file *file, error *err) {
    bool create = !file->claimed;
    bool confined = self->fixed == nullptr;
    if (create && !sink_refuse_input(self, file->name, err)) return false;
    int parent = sink_path_open_parent(self->root_fd, file->name, create, nullptr);
    if (parent >= 0) {
        int flags = O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY | (create ? O_CREAT : 0);
        file->fd =
            openat(parent, sink_path_base(file->name), flags | (confined ? O_NOFOLLOW : 0), 0666);
        int cause = errno;
        close(parent);
        errno = cause;
    }
    if (file->fd < 0 && confined && (errno == ELOOP || errno == ENOTDIR)) {
        return error_set(err,
                         "cannot open %s: it leads through a file or a symbolic link, and computed "
                         "paths follow no links",
                         file->path);
    }
    if (file->fd < 0) return error_system(err, "cannot open %s for writing", file->path);
    self->open_count++;
    if (flock(file->fd, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) return error_system(err, "cannot lock %s", file->path);
    return error_set(err, "another sink or pipeline is writing to %s; give each a file of its own",
                     file->path);
}

static bool look(const sink_file *file, file_facts *facts, error *err) {
    return mark_look(file->fd, "", facts) || error_system(err, "cannot examine %s", file->path);
}

bool sink_file_open(sink_files *self, sink_file *file, file_facts *facts, error *err) {
    if (file->fd >= 0) {
        file_facts named;
        if (!look(file, facts, err)) return false;
        if (mark_look(self->root_fd, file->name, &named) &&
            mark_same_file(named.birth, facts->birth)) {
            return true;
        }
        drop_descriptor(self, file);
    }
    if (!open_descriptor(self, file, err) || !look(file, facts, err)) return false;
    return facts->is_regular || error_set(err, "%s is not a regular file", file->path);
}

static bool changed_under_us(const sink_file *file, error *err) {
    return error_set(err, "another program changed %s while it was being written", file->path);
}

bool sink_file_reopen(sink_files *self, sink_file *file, error *err) {
    file_facts facts = {};
    if (file->fd >= 0) return true;
    if (!sink_file_open(self, file, &facts, err)) return false;
    file->watched = true;
    return mark_same_file(facts.birth, file->mark.birth) || changed_under_us(file, err);
}

// Starts the disk on whole steps, so that a sync finds little left to do. It is only a hint.
static void start_writeback(sink_file *file) {
    uint64_t end = file->mark.length - file->mark.length % WRITEBACK_STEP_BYTES;
    if (end <= file->written_back) return;
    sync_file_range(file->fd, (off_t)file->written_back, (off_t)(end - file->written_back),
                    SYNC_FILE_RANGE_WRITE);
    file->written_back = end;
}

static bool put_raw(sink_files *self, sink_file *file, span bytes, error *err) {
    file->dirty = true;
    if (!files_write_all(file->fd, bytes.data, bytes.length)) {
        return error_system(err, "cannot write to %s", file->path);
    }
    file->mark.length += bytes.length;
    if (self->host->durable) start_writeback(file);
    return true;
}

static bool put_compressed(sink_files *self, sink_file *file, span bytes, bool end_frame,
                           error *err) {
    if (self->in_frame != nullptr && self->in_frame != file &&
        !put_compressed(self, self->in_frame, (span){}, true, err)) {
        return false;
    }
    compressor **shared = &self->compressors[file->compression];
    if (*shared == nullptr) *shared = compressor_new(file->compression, err);
    self->in_frame = end_frame ? nullptr : file;
    buffer *out = &self->compressed;
    buffer_reset(out, KEPT_BUFFER_BYTES);
    return *shared != nullptr &&
           compressor_write(*shared, bytes.data, bytes.length, end_frame, out, err) &&
           put_raw(self, file, (span){out->data, out->length}, err);
}

static bool put(sink_files *self, sink_file *file, span bytes, error *err) {
    if (bytes.length == 0) return true;
    return file->compression == COMPRESSION_NONE ? put_raw(self, file, bytes, err)
                                                 : put_compressed(self, file, bytes, false, err);
}

static bool end_frame(sink_files *self, sink_file *file, error *err) {
    return self->in_frame != file || put_compressed(self, file, (span){}, true, err);
}

bool sink_file_write(sink_files *self, sink_file *file, span body, error *err) {
    span header = {file->header.data, file->header.length};
    bool written = put(self, file, layout_open(&file->mark.layout, header, body.length), err) &&
                   put(self, file, body, err);
    fault_pass(FAULT_FILE_WRITTEN);
    return written;
}

// Whole lines stay whole when another program appends or truncates between two writes; an array or
// a compressed frame does not. The other program's change is kept, by counting it in the mark.
static bool accept_size(sink_file *file, uint64_t size, error *err) {
    if (file->compression != COMPRESSION_NONE || !layout_is_verbatim(file->mark.layout.format)) {
        return changed_under_us(file, err);
    }
    log_printf(LOG_WARN, "another program changed %s while it was being written", file->path);
    file->has_other_writer = true;
    file->mark.length = size;
    file->written_back = 0;
    if (size == 0) file->mark.layout.state = LAYOUT_EMPTY;
    return true;
}

bool sink_file_settle(sink_files *self, sink_file *file, error *err) {
    file_facts facts = {};
    if (!file->dirty) return true;
    if (!end_frame(self, file, err) || !look(file, &facts, err)) return false;
    if (facts.is_deleted) {
        return error_set(err, "%s was removed while events were being written to it; run again",
                         file->path);
    }
    if (facts.size != file->mark.length && !accept_size(file, facts.size, err)) return false;
    file->dirty = false;
    file->changed = true;
    return (mark_fingerprint(file->fd, file->mark.length, &file->mark.fingerprint) &&
            (!self->host->durable || sync_set_add(&self->unsynced, file->fd))) ||
           error_system(err, "cannot checkpoint %s", file->path);
}

bool sink_file_close(sink_files *self, sink_file *file, error *err) {
    if (!sink_file_settle(self, file, err)) return false;
    drop_descriptor(self, file);
    return true;
}

bool sink_file_release(sink_files *self, sink_file *file, error *err) {
    return self->open_count <= MAX_OPEN_FILES || sink_file_close(self, file, err);
}

// The ending is a frame of its own, so that the next run can cut it off. A compressed file needs a
// frame even if it has no content.
static bool write_ending(sink_files *self, sink_file *file, error *err) {
    span ending = layout_ending(&file->mark.layout);
    if (!end_frame(self, file, err)) return false;
    uint64_t before = file->mark.length;
    bool compressed = file->compression != COMPRESSION_NONE;
    if (ending.length == 0 && (!compressed || before > 0)) return true;
    bool written = sink_file_reopen(self, file, err) &&
                   (compressed ? put_compressed(self, file, ending, true, err)
                               : put_raw(self, file, ending, err));
    file->mark.ending_length = file->mark.length - before;
    fault_pass(FAULT_FILE_ENDED);
    return written;
}

static bool unclaim(sink_files *self, sink_file *file, error *err) {
    file->claimed = false;
    file->changed = true;
    file->mark.state = MARK_CLOSED;
    return sink_file_close(self, file, err);
}

bool sink_file_watch(sink_files *self, sink_file *file, error *err) {
    if (!file->claimed || file->watched) return true;
    file_facts facts = {};
    bool in_place = mark_look(self->root_fd, file->name, &facts) &&
                    mark_same_file(facts.birth, file->mark.birth);
    if (in_place && facts.size == file->mark.length) {
        file->watched = file->fd >= 0;
        return true;
    }
    // A file that was rotated away is left complete.
    bool moved = !in_place && file->fd >= 0 && mark_look(file->fd, "", &facts) &&
                 !facts.is_deleted && facts.size == file->mark.length;
    return (!moved || write_ending(self, file, err)) && unclaim(self, file, err);
}

bool sink_file_end(sink_files *self, sink_file *file, error *err) {
    if (!sink_file_watch(self, file, err)) return false;
    if (file->claimed && !(write_ending(self, file, err) && unclaim(self, file, err))) return false;
    if (file->finishing) {
        file->mark.state = MARK_FINISHED;
        file->changed = true;
    }
    return true;
}
