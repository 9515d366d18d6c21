#include "connectors/file/sink_mark.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/memory.h"

enum { FINGERPRINT_END_BYTES = 1024, MARK_NUMBERS = 11 };

static const char *const SLOT_PREFIXES[] = {[SLOT_CLAIM] = "claim:", [SLOT_CHECKPOINT] = "mark:"};
static const char SERIES_PREFIX[] = "series:";
static const char OWN_END_PREFIX[] = "own-end:";

bool mark_look(int fd, const char *name, file_facts *out) {
    struct statx status;
    unsigned wanted = STATX_TYPE | STATX_INO | STATX_SIZE | STATX_NLINK | STATX_BTIME;
    if (statx(fd, name, AT_EMPTY_PATH, wanted, &status) != 0) return false;
    *out = (file_facts){.birth.inode = status.stx_ino,
                        .size = status.stx_size,
                        .is_regular = S_ISREG(status.stx_mode),
                        .is_deleted = status.stx_nlink == 0};
    if (status.stx_mask & STATX_BTIME) {
        out->birth.time_ns =
            (uint64_t)status.stx_btime.tv_sec * 1000000000 + status.stx_btime.tv_nsec;
    }
    return true;
}

bool mark_fingerprint(int fd, uint64_t length, uint64_t *out) {
    char ends[2 * FINGERPRINT_END_BYTES] = {};
    size_t size = length < FINGERPRINT_END_BYTES ? length : FINGERPRINT_END_BYTES;
    if (size > 0 && (pread(fd, ends, size, 0) < 0 ||
                     pread(fd, ends + size, size, (off_t)(length - size)) < 0)) {
        return false;
    }
    *out = XXH3_64bits(ends, 2 * size);
    return true;
}

// A NULL `value` removes the note.
static void change_note(notes *changes, const char *prefix, const char *name, const char *value) {
    char *key = text_format("%s%s", prefix, name);
    if (value != nullptr) {
        notes_set(changes, key, value, strlen(value));
    } else {
        notes_remove(changes, key);
    }
    free(key);
}

static const char *after_prefix(const char *key, const char *prefix) {
    return strncmp(key, prefix, strlen(prefix)) == 0 ? key + strlen(prefix) : nullptr;
}

void mark_put(notes *changes, mark_slot slot, const char *name, mark *self) {
    self->serial++;
    const uint64_t numbers[MARK_NUMBERS] = {
        self->serial,
        self->state,
        self->birth.inode,
        self->birth.time_ns,
        self->length,
        self->ending_length,
        self->fingerprint,
        self->layout.state,
        self->piece,
        self->piece_bytes,
        (uint64_t)self->period_end_ms,
    };
    buffer value = {};
    for (size_t i = 0; i < MARK_NUMBERS; i++) buffer_printf(&value, "%" PRIu64 " ", numbers[i]);
    buffer_append_text(&value, format_name(self->layout.format));
    change_note(changes, SLOT_PREFIXES[slot], name, buffer_text(&value));
    buffer_free(&value);
}

void mark_remove(notes *changes, const char *name) {
    change_note(changes, SLOT_PREFIXES[SLOT_CLAIM], name, nullptr);
    change_note(changes, SLOT_PREFIXES[SLOT_CHECKPOINT], name, nullptr);
    change_note(changes, OWN_END_PREFIX, name, nullptr);
}

const char *mark_read(const note *saved, mark *out) {
    const char *name = after_prefix(saved->key, SLOT_PREFIXES[SLOT_CLAIM]);
    if (name == nullptr) name = after_prefix(saved->key, SLOT_PREFIXES[SLOT_CHECKPOINT]);
    if (name == nullptr) return nullptr;
    uint64_t numbers[MARK_NUMBERS];
    char *rest = (char *)saved->value;
    for (size_t i = 0; i < MARK_NUMBERS; i++) numbers[i] = strtoull(rest, &rest, 10);
    *out = (mark){
        .serial = numbers[0],
        .state = (mark_state)numbers[1],
        .birth = {numbers[2], numbers[3]},
        .length = numbers[4],
        .ending_length = numbers[5],
        .fingerprint = numbers[6],
        .layout = {format_named(rest + strspn(rest, " ")), (layout_state)numbers[7]},
        .piece = numbers[8],
        .piece_bytes = numbers[9],
        .period_end_ms = (int64_t)numbers[10],
    };
    return name;
}

void mark_put_series(notes *changes, const char *name, uint64_t last_piece) {
    char *value = text_format("%" PRIu64, last_piece);
    change_note(changes, SERIES_PREFIX, name, value);
    free(value);
}

const char *mark_read_series(const note *saved, uint64_t *last_piece) {
    *last_piece = strtoull(saved->value, nullptr, 10);
    return after_prefix(saved->key, SERIES_PREFIX);
}

static char *end_text(uint64_t length, uint64_t fingerprint) {
    return text_format("%" PRIu64 " %" PRIu64, length, fingerprint);
}

void mark_put_own_end(notes *changes, const char *name, const mark *reached) {
    char *value = end_text(reached->length, reached->fingerprint);
    change_note(changes, OWN_END_PREFIX, name, value);
    free(value);
}

bool mark_has_own_end(const notes *saved, const char *name, int fd, uint64_t size) {
    char *key = text_format("%s%s", OWN_END_PREFIX, name);
    const char *noted = notes_get(saved, key);
    free(key);
    uint64_t fingerprint = 0;
    if (noted == nullptr || !mark_fingerprint(fd, size, &fingerprint)) return false;
    char *value = end_text(size, fingerprint);
    bool is_same = strcmp(noted, value) == 0;
    free(value);
    return is_same;
}
