// What the file sink remembers about a file from one run to the next, and how it knows the file.
#pragma once

#include <stdint.h>

#include "base/notes.h"
#include "codec/layout.h"

// File systems hand out a freed inode number again at once, so the time of birth is part of it.
// Device numbers are not, since they can change when the machine starts.
typedef struct file_birth {
    uint64_t inode;
    uint64_t time_ns; // 0 where the file system keeps none
} file_birth;

typedef struct file_facts {
    file_birth birth;
    uint64_t size;
    bool is_regular;
    bool is_deleted;
} file_facts;

// These numbers are stored.
typedef enum mark_state {
    MARK_NONE = 0,
    MARK_OPEN = 1,     // what lies past `length` was never committed
    MARK_CLOSED = 2,   // the sink has written nothing past `length`
    MARK_FINISHED = 3, // a piece that is due its final name
} mark_state;

// A claim is saved at once, and a checkpoint that was prepared earlier may commit after it. So each
// has its own note, and the higher serial counts.
typedef enum mark_slot { SLOT_CLAIM, SLOT_CHECKPOINT } mark_slot;

typedef struct mark {
    uint64_t serial;
    mark_state state;
    file_birth birth;
    uint64_t length;
    uint64_t ending_length; // the last bytes of `length`, which are cut before writing goes on
    uint64_t fingerprint;   // of the first `length` bytes
    layout layout;
    uint64_t piece;        // its number in a rolled series, or 0
    uint64_t piece_bytes;  // its size before compression, were it finished now
    int64_t period_end_ms; // when it is due to roll
} mark;

// With an empty `name`, looks at `fd` itself. Both set errno on failure.
bool mark_look(int fd, const char *name, file_facts *out);
// Hashes both ends of the file's first `length` bytes.
bool mark_fingerprint(int fd, uint64_t length, uint64_t *out);

static inline bool mark_same_file(file_birth a, file_birth b) {
    return a.inode == b.inode && a.time_ns == b.time_ns;
}

// Gives the mark its next serial.
void mark_put(notes *changes, mark_slot slot, const char *name, mark *self);
void mark_remove(notes *changes, const char *name);
// Gives the name of the file, or NULL if the note is not a mark.
const char *mark_read(const note *saved, mark *out);

// The number of the last piece that a series has begun.
void mark_put_series(notes *changes, const char *name, uint64_t last_piece);
const char *mark_read_series(const note *saved, uint64_t *last_piece);

// How a halted run left a file in which all that is uncommitted is the sink's own.
void mark_put_own_end(notes *changes, const char *name, const mark *reached);
bool mark_has_own_end(const notes *saved, const char *name, int fd, uint64_t size);
