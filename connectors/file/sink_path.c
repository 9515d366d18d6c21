#include "connectors/file/sink_path.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "codec/format.h"

// A name must still fit in 255 bytes once rolling has added its number, time and ".part".
enum { MAX_PATH_BYTES = 1024, MAX_NAME_BYTES = 220, SHOWN_BYTES = 100 };

// In these, 9 is any digit. Dates and epoch times have 8, 10 or more digits, so a user's own file
// is not taken for a piece.
static const char NUMBER_SHAPE[] = "-999999999";
static const char TIME_SHAPE[] = "-99999999T999999Z";
static const char PART_SUFFIX[] = ".part";

static const char *refusal(const char *path, size_t length) {
    if (length == 0) return "is empty";
    if (memchr(path, '\0', length) != nullptr) return "holds a NUL byte";
    if (length > MAX_PATH_BYTES) return "is longer than 1024 bytes";
    if (path[0] == '/') return "is absolute; give the sink a `dir` and return a path inside it";
    for (size_t start = 0, end = 0; end <= length; end++) {
        if (end < length && path[end] != '/') continue;
        size_t size = end - start;
        if (size == 2 && memcmp(path + start, "..", 2) == 0) {
            return "holds \"..\", which could leave the sink's directory";
        }
        if (size > MAX_NAME_BYTES) return "holds a name longer than 220 bytes";
        if (end == length && (size == 0 || (size == 1 && path[start] == '.'))) {
            return "names a directory";
        }
        start = end + 1;
    }
    return nullptr;
}

bool sink_path_check(const char *path, size_t length, error *err) {
    const char *reason = refusal(path, length);
    if (reason == nullptr) return true;
    bool cut = length > SHOWN_BYTES;
    int shown = cut ? SHOWN_BYTES : (int)length;
    while (cut && shown > 0 && (path[shown] & 0xc0) == 0x80) shown--; // not inside a character
    return error_set(err, "the path \"%.*s%s\" %s", shown, path, cut ? "..." : "", reason);
}

char *sink_path_normal(const char *path) {
    buffer name = {};
    while (*path != '\0') {
        size_t size = strcspn(path, "/");
        if (size > 1 || (size == 1 && *path != '.')) {
            if (name.length > 0) buffer_append_byte(&name, '/');
            buffer_append(&name, path, size);
        }
        path += size + (path[size] == '/');
    }
    buffer_text(&name);
    return name.data;
}

const char *sink_path_base(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash != nullptr ? slash + 1 : name;
}

static int open_child(int parent, const char *name, bool create) {
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(parent, name, flags);
    if (fd >= 0 || errno != ENOENT || !create) return fd;
    return mkdirat(parent, name, 0777) == 0 || errno == EEXIST ? openat(parent, name, flags) : -1;
}

int sink_path_open_parent(int root_fd, const char *name, bool create, sync_set *unsynced) {
    int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    while (fd >= 0) {
        int child = -1;
        if (unsynced == nullptr || sync_set_add(unsynced, fd)) {
            size_t size = strcspn(name, "/");
            if (name[size] == '\0') break;
            char *step = text_copy_length(name, size);
            child = open_child(fd, step, create);
            free(step);
            name += size + 1;
        }
        close(fd);
        fd = child;
    }
    return fd;
}

// Where the extension starts; ".csv.gz" is one extension.
static size_t stem_length(const char *name) {
    const char *base = sink_path_base(name);
    const char *end = base + strlen(base);
    for (int dots = compression_of_path(base) == COMPRESSION_NONE ? 1 : 2; dots > 0; dots--) {
        const char *dot = memrchr(base, '.', (size_t)(end - base));
        if (dot != nullptr && dot != base) end = dot;
    }
    return (size_t)(end - name);
}

char *sink_path_piece(const char *series, uint64_t number, int64_t period_start_ms) {
    char stamp[32] = "";
    time_t seconds = period_start_ms / 1000;
    struct tm utc;
    if (period_start_ms >= 0) {
        strftime(stamp, sizeof stamp, "-%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
    }
    size_t stem = stem_length(series);
    return text_format("%.*s-%09" PRIu64 "%s%s", (int)stem, series, number, stamp, series + stem);
}

char *sink_path_part(const char *piece) {
    const char *base = sink_path_base(piece);
    return text_format("%.*s.%s%s", (int)(base - piece), piece, base, PART_SUFFIX);
}

char *sink_path_piece_of_part(const char *name) {
    const char *base = sink_path_base(name);
    int inner = (int)strlen(base) - 1 - (int)strlen(PART_SUFFIX);
    if (base[0] != '.' || inner < 1 || strcmp(base + 1 + inner, PART_SUFFIX) != 0) return nullptr;
    return text_format("%.*s%.*s", (int)(base - name), name, inner, base + 1);
}

// Moves `*end` back over the shape, if the text before it has that shape.
static bool strip_shape(const char *text, size_t *end, const char *shape) {
    size_t size = strlen(shape);
    if (*end < size) return false;
    for (size_t i = 0; i < size; i++) {
        char byte = text[*end - size + i];
        if (shape[i] == '9' ? !isdigit((unsigned char)byte) : byte != shape[i]) return false;
    }
    *end -= size;
    return true;
}

char *sink_path_series(const char *name, uint64_t *number) {
    char *piece = sink_path_piece_of_part(name);
    if (piece != nullptr) name = piece;
    size_t extension = stem_length(name);
    size_t stem = extension;
    char *series = nullptr;
    strip_shape(name, &stem, TIME_SHAPE);
    if (strip_shape(name, &stem, NUMBER_SHAPE)) {
        *number = strtoull(name + stem + 1, nullptr, 10);
        series = text_format("%.*s%s", (int)stem, name, name + extension);
    }
    free(piece);
    return series;
}
