// The file sink's options, and the choice between regular files and a pipe or device.
#include "connectors/file/sink.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "connectors/file/sink_files.h"
#include "connectors/file/sink_path.h"
#include "connectors/parsing.h"
#include "connectors/stream.h"

typedef struct file_sink {
    char *path;        // NULL if paths are computed
    sink_files *files; // NULL for a pipe or device
    stream stream;
    bool owns_descriptor;
} file_sink;

static bool check_text(const options *given, const char *name, error *err) {
    const option *found = option_next(given, name, nullptr);
    if (found == nullptr || found->text == nullptr) return true;
    if (found->length == 0) return error_set(err, "`%s` is empty", name);
    return strlen(found->text) == found->length || error_set(err, "`%s` holds a NUL byte", name);
}

bool file_sink_check(const options *given, format kind, error *err) {
    if (!check_text(given, "path", err) || !check_text(given, "dir", err)) return false;
    const char *path = option_text(given, "path", nullptr);
    if (path != nullptr && strspn(sink_path_base(path), ".") == strlen(sink_path_base(path))) {
        return error_set(err, "\"%s\" names a directory; give a file, or a function and `dir`",
                         path);
    }
    if (kind == FORMAT_AUTO && path != nullptr) kind = format_of_path(path);
    if (kind == FORMAT_AUTO && path != nullptr) kind = FORMAT_JSONL;
    if (!check_columns_apply(given, kind, err)) return false;
    if (option_number(given, "roll.bytes", 1) < 1)
        return error_set(err, "`roll.bytes` must be above 0");
    return option_number(given, "roll.time", 1) >= 1 ||
           error_set(err, "`roll.time` must be above 0");
}

// Opening one of these names anew would ignore the shell's ">>", and cannot be done for a socket.
static int inherited_descriptor(const char *path) {
    static const char *const NUMBERED[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
    for (size_t i = 0; i < COUNT_OF(NUMBERED); i++) {
        size_t size = strlen(NUMBERED[i]);
        if (strncmp(path, NUMBERED[i], size) == 0 && access(path, F_OK) == 0) {
            return (int)strtol(path + size, nullptr, 10);
        }
    }
    return -1;
}

static bool open_stream(file_sink *self, connector_host *host, mode_t mode, error *err) {
    const char *path = self->path;
    if (S_ISDIR(mode)) return error_set(err, "%s is a directory", path);
    if (option_number(host->options, "roll.bytes", 0) +
            option_number(host->options, "roll.time", 0) >
        0) {
        return error_set(err, "%s is not a regular file, so it cannot roll", path);
    }
    if (!S_ISCHR(mode) && !S_ISSOCK(mode) && !host->may_write(host, path, err)) return false;
    self->stream.name = path;
    self->stream.layout.format = sink_format(host, path);
    if (compression_of_path(path) == COMPRESSION_NONE) return true;
    self->stream.compressor = compressor_new(compression_of_path(path), err);
    return self->stream.compressor != nullptr;
}

// Not in `open`: a FIFO waits for its reader, and the loop thread must not.
static bool connect_stream(file_sink *self, error *err) {
    if (self->stream.fd >= 0) return true;
    self->stream.fd = open(self->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    self->owns_descriptor = self->stream.fd >= 0;
    return self->owns_descriptor || error_system(err, "cannot open %s for writing", self->path);
}

static void file_sink_close(void *opened) {
    file_sink *self = opened;
    if (self->files != nullptr) sink_files_close(self->files);
    if (self->owns_descriptor) close(self->stream.fd);
    stream_free(&self->stream);
    free(self->path);
    free(self);
}

static void *file_sink_open(connector_host *host, error *err) {
    file_sink *self = memory_zeroed(1, sizeof *self);
    const char *path = option_text(host->options, "path", nullptr);
    const char *dir = option_text(host->options, "dir", nullptr);
    if (path != nullptr) {
        self->path =
            dir != nullptr && path[0] != '/' ? text_format("%s/%s", dir, path) : text_copy(path);
        self->stream.fd = inherited_descriptor(self->path);
    }
    struct stat status;
    if (path != nullptr && stat(self->path, &status) == 0 &&
        (self->stream.fd >= 0 || !S_ISREG(status.st_mode))) {
        if (open_stream(self, host, status.st_mode, err)) return self;
    } else {
        self->files = sink_files_open(host, self->path, err);
        if (self->files != nullptr) return self;
    }
    file_sink_close(self);
    return nullptr;
}

static bool file_sink_check_header(void *opened, const char *row, size_t length, error *err) {
    file_sink *self = opened;
    return self->files == nullptr || sink_files_check_header(self->files, (span){row, length}, err);
}

static bool file_sink_write(void *opened, const sink_events *events, error *err) {
    file_sink *self = opened;
    if (self->files != nullptr) return sink_files_write(self->files, events, err);
    return connect_stream(self, err) && stream_write(&self->stream, events, err);
}

static bool file_sink_prepare(void *opened, checkpoint_reason reason, notes *marks, error *err) {
    file_sink *self = opened;
    if (self->files != nullptr) return sink_files_prepare(self->files, reason, marks, err);
    // The reader of a FIFO waits for the end of the output, even if there is none.
    if (reason == CHECKPOINT_ENDED && !connect_stream(self, err)) return false;
    return self->stream.fd < 0 || stream_flush(&self->stream, reason, err);
}

static bool file_sink_sync(void *opened, error *err) {
    file_sink *self = opened;
    return self->files == nullptr || sink_files_sync(self->files, err);
}

static bool file_sink_committed(void *opened, error *err) {
    file_sink *self = opened;
    return self->files == nullptr || sink_files_committed(self->files, err);
}

const sink_class FILE_SINK = {
    .open = file_sink_open,
    .check_target = sink_path_check,
    .check_header = file_sink_check_header,
    .write = file_sink_write,
    .prepare = file_sink_prepare,
    .sync = file_sink_sync,
    .committed = file_sink_committed,
    .close = file_sink_close,
    .guarantee = "exactly once",
};
