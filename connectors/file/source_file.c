// A note's key is "file:" and the serial. Its value is a version, then fields such as "offset=42",
// with spaces between them. A field that is zero is left out, and a reader skips unknown ones.
#include "connectors/file/source_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/memory.h"

#define KEY_PREFIX "file:"
#define VERSION "v1"

#define PHASE_NAME(constant, name) name,
static const char *const PHASE_NAMES[] = {FRAME_PHASES(PHASE_NAME)};

#define NUMBER_FIELDS(X)                          \
    X("offset", place.frame.offset)               \
    X("line", place.frame.line)                   \
    X("inode", identity.inode)                    \
    X("birth", identity.birth)                    \
    X("head", place.head)                         \
    X("tail", place.tail)                         \
    X("layout", place.layout)                     \
    X("skip", place.skip)                         \
    X("from", place.frame.from)                   \
    X("indent", place.frame.indent)               \
    X("in_line", place.frame.in_line)             \
    X("delimiter", place.frame.dialect.delimiter) \
    X("newline", place.frame.dialect.newline)     \
    X("spaced", place.frame.dialect.spaced)       \
    X("width", place.frame.dialect.width)         \
    X("header", place.frame.dialect.header_line)  \
    X("finished_size", finished.size)             \
    X("finished_time", finished.modified_ns)      \
    X("found", found_ms)                          \
    X("gone", gone_ms)                            \
    X("rotated", rotated)

static uint64_t nanoseconds(struct statx_timestamp time) {
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool read_status(int fd, const char *path, int flags, file_status *out) {
    struct statx raw;
    if (statx(fd, path, flags, STATX_BASIC_STATS | STATX_BTIME, &raw) != 0) return false;
    bool has_birth = (raw.stx_mask & STATX_BTIME) != 0 && raw.stx_btime.tv_sec > 0;
    uint64_t device = makedev(raw.stx_dev_major, raw.stx_dev_minor);
    *out = (file_status){
        .identity = {raw.stx_ino, has_birth ? nanoseconds(raw.stx_btime) : device},
        .version = {raw.stx_size, nanoseconds(raw.stx_mtime)},
        .touched_ms = (int64_t)(nanoseconds(raw.stx_ctime) / 1000000),
        .mode = raw.stx_mode,
    };
    return true;
}

bool file_status_of_path(const char *path, file_status *out) {
    return read_status(AT_FDCWD, path, 0, out);
}

bool file_status_of_fd(int fd, file_status *out) {
    return read_status(fd, "", AT_EMPTY_PATH, out);
}

input_file *input_file_new(uint64_t serial, const char *path, read_place place) {
    input_file *self = memory_zeroed(1, sizeof *self);
    *self = (input_file){.serial = serial, .path = text_copy(path), .place = place, .fd = -1};
    self->look_ms = LOOK_NEVER;
    return self;
}

void input_file_close(input_file *self) {
    reader_free(self->input);
    self->input = nullptr;
    if (self->fd >= 0) close(self->fd);
    self->fd = -1;
}

void input_file_free(input_file *self) {
    input_file_close(self);
    cells_free(&self->place.frame.columns);
    free(self->path);
    free(self);
}

static void put_text(buffer *out, const char *field, const char *text, size_t length) {
    buffer_append_text(out, field);
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte > ' ' && byte < 0x7F && byte != '%') {
            buffer_append_byte(out, text[i]);
        } else {
            buffer_printf(out, "%%%02X", byte);
        }
    }
}

static void put_number(buffer *out, const char *name, uint64_t value) {
    if (value != 0) buffer_printf(out, " %s=%" PRIu64, name, value);
}

void input_file_save(const input_file *self, notes *out) {
    char key[sizeof KEY_PREFIX + 20];
    snprintf(key, sizeof key, KEY_PREFIX "%" PRIu64, self->serial);
    if (self->forgotten) {
        notes_remove(out, key);
        return;
    }
    const frame_state *frame = &self->place.frame;
    buffer value = {};
    put_text(&value, VERSION " path=", self->path, strlen(self->path));
    buffer_printf(&value, " format=%s phase=%s", format_name(frame->kind),
                  PHASE_NAMES[frame->phase]);
#define PUT_FIELD(name, member) put_number(&value, name, (uint64_t)self->member);
    NUMBER_FIELDS(PUT_FIELD)
    for (size_t i = 0; i < frame->columns.count; i++) {
        size_t length;
        const char *name = cells_get(&frame->columns, i, &length);
        put_text(&value, " column=", name, length);
    }
    notes_set(out, key, value.data, value.length);
    buffer_free(&value);
}

// Undoes put_text in place, and returns the length.
static size_t unescape(char *text) {
    size_t length = 0;
    for (const char *at = text; *at != '\0'; at++) {
        char byte = *at;
        if (byte == '%' && at[1] != '\0' && at[2] != '\0') {
            byte = (char)strtoul((char[]){at[1], at[2], '\0'}, nullptr, 16);
            at += 2;
        }
        text[length++] = byte;
    }
    text[length] = '\0';
    return length;
}

static void load_number(input_file *self, const char *name, uint64_t value) {
#define LOAD_FIELD(field, member) \
    if (strcmp(name, field) == 0) self->member = value;
    NUMBER_FIELDS(LOAD_FIELD)
}

static void load_field(input_file *self, const char *name, char *text) {
    frame_state *frame = &self->place.frame;
    size_t length = unescape(text);
    if (strcmp(name, "path") == 0) {
        free(self->path);
        self->path = text_copy(text);
    } else if (strcmp(name, "column") == 0) {
        cells_add(&frame->columns, text, length);
    } else if (strcmp(name, "format") == 0) {
        frame->kind = format_named(text);
    } else if (strcmp(name, "phase") == 0) {
        for (size_t i = 0; i < COUNT_OF(PHASE_NAMES); i++) {
            if (strcmp(text, PHASE_NAMES[i]) == 0) frame->phase = (frame_phase)i;
        }
    } else {
        load_number(self, name, strtoull(text, nullptr, 10));
    }
}

bool input_file_is_note(const note *saved) {
    return saved->value != nullptr && strncmp(saved->key, KEY_PREFIX, strlen(KEY_PREFIX)) == 0;
}

input_file *input_file_load(const note *saved, error *err) {
    if (strncmp(saved->value, VERSION " ", strlen(VERSION " ")) != 0) {
        error_set(err, "a file's position was stored by a newer version of neap: %.100s",
                  saved->value);
        return nullptr;
    }
    uint64_t serial = strtoull(saved->key + strlen(KEY_PREFIX), nullptr, 10);
    input_file *self = input_file_new(serial, "", (read_place){});
    char *fields = text_copy(saved->value);
    for (char *rest = fields; rest != nullptr;) {
        char *text = strsep(&rest, " ");
        const char *name = strsep(&text, "=");
        if (text != nullptr) load_field(self, name, text);
    }
    free(fields);
    return self;
}
