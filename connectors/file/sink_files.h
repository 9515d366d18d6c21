// What the parts of the file sink share when it writes regular files.
//
// A target is a path that the script names. Its events go to one file or, when rolling, to a series
// of pieces. A file is claimed (its length is committed) before it is first changed, and every
// checkpoint then marks how far it has come. Unless a comment says otherwise, only `open`, `write`
// and `prepare` use any of this, and they never overlap.
#pragma once

#include "codec/compress.h"
#include "connectors/connector.h"
#include "connectors/file/sink_mark.h"
#include "connectors/file/sink_sync.h"

typedef struct sink_target sink_target;

typedef struct sink_file {
    char *path;          // for messages
    const char *name;    // the end of `path`, below the sink's directory
    sink_target *series; // if it is a piece
    format format;       // of the events that go to it
    compression compression;
    mark mark;
    int fd;                  // -1 while it is closed
    uint64_t written_back;   // the kernel has been asked to write this much
    buffer header;           // of the events being written
    buffer held;             // a body that waits to be written
    bool queued;             // the next flush must visit it
    bool claimed;            // the store holds an open mark for it
    bool watched;            // found as the sink left it, and open with no checkpoint since
    bool header_checked;     // the file starts with the events' header
    bool needs_cut;          // back to the mark's length, once the claim is saved
    bool has_uncertain_tail; // what is to be cut may be another writer's
    bool has_other_writer;   // whose bytes the mark has come to count in this run
    bool dirty;              // changed since it was last settled
    bool changed;            // the next checkpoint must store its mark
    bool finishing;          // a piece that takes no more events
} sink_file;

struct sink_target {
    sink_target *next; // in its bucket
    char *name;
    char *reserved;   // its real path, from its first use on
    sink_file *file;  // when not rolling
    sink_file *piece; // the one that takes events, if any
    uint64_t last_piece;
    buffer found; // pieces that were there before this run; each name ends with a NUL
    bool listed;  // for a directory, whose name ends with a slash
};

typedef struct sink_files {
    connector_host *host;
    char *prefix; // the directory as the script gave it, with its slash, or ""
    char *real_root;
    int root_fd;
    sink_target *fixed; // NULL if paths are computed
    bool append;
    uint64_t roll_bytes; // 0 for no limit
    int64_t roll_ms;

    sink_target **buckets;
    size_t bucket_count;
    size_t target_count;
    sink_file **files; // owns them, in the order they were made
    size_t file_count;
    size_t file_capacity;
    size_t open_count;
    size_t held_bytes;

    // The files share a compressor of each kind, so only one of them has a frame open.
    compressor *compressors[COMPRESSION_ZSTD + 1];
    sink_file *in_frame;
    buffer compressed;

    sync_set unsynced;
    // `prepare` hands these to the committer thread, and has them back at its next call.
    sync_set syncing;
    buffer renaming; // finished parts; each name ends with a NUL
} sink_files;

static inline bool sink_rolls(const sink_files *self) {
    return self->roll_bytes > 0 || self->roll_ms > 0;
}

static inline bool sink_replaces(const sink_files *self) {
    return !self->host->durable && !self->append;
}

// The format of a path until events say otherwise, which matters if none come.
static inline format sink_format(const connector_host *host, const char *path) {
    return host->format != FORMAT_AUTO ? host->format : format_of_path(path);
}

#define FOR_EACH_NAME(name, names)                                                          \
    for (const char *(name) = buffer_text(names); (name) < (names)->data + (names)->length; \
         (name) += strlen(name) + 1)

// sink_files.c: the sink's calls. `path` is NULL if paths are computed.

sink_files *sink_files_open(connector_host *host, const char *path, error *err);
bool sink_files_check_header(sink_files *self, span header, error *err);
bool sink_files_write(sink_files *self, const sink_events *events, error *err);
bool sink_files_prepare(sink_files *self, checkpoint_reason reason, notes *marks, error *err);
bool sink_files_sync(sink_files *self, error *err);
bool sink_files_committed(sink_files *self, error *err);
void sink_files_close(sink_files *self);

// sink_targets.c

// Adds the target if it is new.
sink_target *sink_target_named(sink_files *self, const char *name);
// The same for a path that may not be in its normal form.
sink_target *sink_target_at(sink_files *self, const char *path);
// Refuses a target that another sink of this process uses.
bool sink_target_reserve(sink_files *self, sink_target *target, error *err);
void sink_targets_free(sink_files *self);

// sink_file.c: input and output on one file.

sink_file *sink_file_new(sink_files *self, const char *name, format kind);
void sink_file_free(sink_files *self, sink_file *file);
// Refuses a name that a source of this pipeline reads.
bool sink_refuse_input(sink_files *self, const char *name, error *err);
// Opens and locks whatever the name now stands for. It is created unless it is claimed.
bool sink_file_open(sink_files *self, sink_file *file, file_facts *facts, error *err);
// Has a claimed file open.
bool sink_file_reopen(sink_files *self, sink_file *file, error *err);
// Adds a body to a claimed, open file.
bool sink_file_write(sink_files *self, sink_file *file, span body, error *err);
// Brings the mark up to date, and has the next sync cover the file.
bool sink_file_settle(sink_files *self, sink_file *file, error *err);
bool sink_file_close(sink_files *self, sink_file *file, error *err);
// Closes it if too many are open.
bool sink_file_release(sink_files *self, sink_file *file, error *err);
// Gives up the claim on a settled file that someone else has moved or changed.
bool sink_file_watch(sink_files *self, sink_file *file, error *err);
// Writes the ending, gives up the claim and closes it.
bool sink_file_end(sink_files *self, sink_file *file, error *err);

// sink_claim.c

typedef enum claim_verdict {
    CLAIM_REFUSED,
    CLAIM_FRESH,  // start at byte 0
    CLAIM_RESUME, // go on from the mark
    CLAIM_ADOPT,  // go on after what someone else has written
} claim_verdict;

// Opens the file and says how writing could go on, without changing it.
claim_verdict sink_judge(sink_files *self, sink_file *file, file_facts *facts, error *err);
// Makes the files ready for writing, with one commit at most.
bool sink_claim(sink_files *self, sink_file *const *files, size_t count, error *err);
// Writes out what the files hold.
bool sink_flush(sink_files *self, sink_file *const *files, size_t count, error *err);
bool sink_flush_queued(sink_files *self, error *err);

// sink_existing.c: what an open file already holds.

// Sets the mark's length and layout, so that events go after the file's `size` bytes.
bool sink_find_end(sink_file *file, uint64_t size, error *err);
// Whether its first `size` bytes start with this header.
bool sink_check_header(const sink_files *self, const sink_file *file, uint64_t size, span header,
                       error *err);

// sink_roll.c

// Deals with pieces that are already there. Called before the series' first piece of a run.
bool sink_series_start(sink_files *self, sink_target *series, error *err);
// Gives the piece that takes the next events, and how many of them, at least one, it has room for.
sink_file *sink_series_place(sink_files *self, sink_target *series, const sink_events *events,
                             size_t *count, error *err);
bool sink_piece_is_due(const sink_files *self, const sink_file *piece);
bool sink_piece_finish(sink_files *self, sink_file *piece, error *err);
// Any thread. Gives a part its final name, unless it has gone. `unsynced` may be NULL.
bool sink_piece_publish(const sink_files *self, const char *part, sync_set *unsynced, error *err);
// Removes a file that no other writer holds.
bool sink_remove(sink_files *self, const char *name, error *err);

// sink_recover.c

// Loads the saved marks, and undoes whatever was written after them.
bool sink_recover(sink_files *self, error *err);
