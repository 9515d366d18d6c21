// One file that a source knows of, and the note that holds its position between runs.
#pragma once

#include "base/notes.h"
#include "codec/reader.h"

// Inode numbers are reused, and device numbers change at a restart. `birth` is the time at which
// the file was made or, on file systems that do not keep it, the device. Zeroed, it is no file's.
typedef struct file_identity {
    uint64_t inode;
    uint64_t birth;
} file_identity;

// It changes whenever the contents do.
typedef struct file_version {
    uint64_t size;
    uint64_t modified_ns;
} file_version;

typedef struct file_status {
    file_identity identity;
    file_version version;
    int64_t touched_ms; // the last change of contents or name
    unsigned mode;
} file_status;

#define LOOK_NEVER INT64_MAX

typedef struct input_file {
    // In the note:
    uint64_t serial; // files are read in this order
    char *path;
    file_identity identity; // zeroed once the file has other contents than those read
    read_place place;
    file_version finished; // set if the file needs decoding, and this version is read to its end
    int64_t found_ms;
    int64_t gone_ms; // 0, or since when it cannot be found
    bool rotated;    // renamed to a path that no pattern matches

    // Only in this run:
    int fd; // -1 unless open
    reader *input;
    uint64_t scan;       // the last one that saw it
    file_version seen;   // by that scan
    file_version looked; // at the last visit
    int64_t grew_ms;     // when `looked` changed; this and the next by the steady clock
    int64_t look_ms;     // when to visit again even if nothing changes
    bool due;
    bool done; // a finite run has read it
    bool at_stop;
    bool is_original; // it has proved to be no copy of another file
    bool forgotten;
} input_file;

// Each follows links, and sets errno on failure.
bool file_status_of_path(const char *path, file_status *out);
bool file_status_of_fd(int fd, file_status *out);

static inline bool file_identity_equals(file_identity a, file_identity b) {
    return a.inode == b.inode && a.birth == b.birth;
}

static inline bool file_version_equals(file_version a, file_version b) {
    return a.size == b.size && a.modified_ns == b.modified_ns;
}

// Takes over the place.
input_file *input_file_new(uint64_t serial, const char *path, read_place place);
void input_file_close(input_file *self);
void input_file_free(input_file *self);

// Adds the file's note to `out`, or the removal of it if the file is forgotten.
void input_file_save(const input_file *self, notes *out);
bool input_file_is_note(const note *saved);
input_file *input_file_load(const note *saved, error *err);
