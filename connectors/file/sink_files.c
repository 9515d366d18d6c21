// The sink's calls, for regular files.
#include "connectors/file/sink_files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/files.h"
#include "base/memory.h"
#include "connectors/file/sink_path.h"

// Events for many files are gathered, so that one commit claims all the new files and each system
// call carries many events.
enum { MAX_HELD_BYTES = 8 << 20, WORTH_WRITING_BYTES = 64 << 10 };

static bool open_root(sink_files *self, const char *path, error *err) {
    const char *dir = option_text(self->host->options, "dir", "");
    if (path != nullptr) {
        self->prefix = text_copy_length(path, (size_t)(sink_path_base(path) - path));
    } else {
        self->prefix = text_format("%s%s", dir, *sink_path_base(dir) != '\0' ? "/" : "");
    }
    const char *root = self->prefix[0] != '\0' ? self->prefix : ".";
    if (files_make_directory(root, 0777, self->host->durable)) {
        self->root_fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    if (self->root_fd >= 0) self->real_root = realpath(root, nullptr);
    return self->real_root != nullptr ||
           error_system(err, "cannot write in the directory %s", root);
}

static bool start_target(sink_files *self, sink_target *target, error *err) {
    if (sink_rolls(self)) return sink_series_start(self, target, err);
    if (target->file == nullptr) {
        target->file = sink_file_new(self, target->name, sink_format(self->host, target->name));
    }
    // A fixed path is refused before anything runs, but stays as it is until then.
    file_facts facts;
    return target != self->fixed || target->file->claimed ||
           sink_judge(self, target->file, &facts, err) != CLAIM_REFUSED;
}

sink_files *sink_files_open(connector_host *host, const char *path, error *err) {
    sink_files *self = memory_zeroed(1, sizeof *self);
    self->host = host;
    self->root_fd = -1;
    self->append = option_flag(host->options, "append", false);
    self->roll_bytes = (uint64_t)option_number(host->options, "roll.bytes", 0);
    self->roll_ms = (int64_t)option_number(host->options, "roll.time", 0);
    sink_target *fixed = path != nullptr ? sink_target_named(self, sink_path_base(path)) : nullptr;
    self->fixed = fixed;
    if (open_root(self, path, err) && (fixed == nullptr || sink_target_reserve(self, fixed, err)) &&
        sink_recover(self, err) && (fixed == nullptr || start_target(self, fixed, err))) {
        return self;
    }
    sink_files_close(self);
    return nullptr;
}

// A piece is new, and a computed path is not known before its first event.
bool sink_files_check_header(sink_files *self, span header, error *err) {
    if (self->fixed == nullptr || sink_rolls(self)) return true;
    sink_file *file = self->fixed->file;
    if (file->claimed) {
        return sink_file_reopen(self, file, err) &&
               sink_check_header(self, file, file->mark.length, header, err);
    }
    file_facts facts;
    claim_verdict verdict = sink_judge(self, file, &facts, err);
    if (verdict == CLAIM_REFUSED || verdict == CLAIM_FRESH) return verdict == CLAIM_FRESH;
    return sink_check_header(self, file, verdict == CLAIM_RESUME ? file->mark.length : facts.size,
                             header, err);
}

static bool add_events(sink_files *self, sink_file *file, const sink_events *events, error *err) {
    span body = {events->data, events->length};
    file->format = events->format;
    size_t held_before = file->header.length + file->held.length;
    if (file->header.length == 0)
        buffer_append(&file->header, events->header, events->header_length);
    bool at_once = self->fixed != nullptr && (file->claimed || file->series == nullptr);
    if (at_once && !file->queued && layout_is_verbatim(file->format)) {
        bool written = sink_claim(self, &file, 1, err) && sink_file_reopen(self, file, err) &&
                       sink_file_write(self, file, body, err);
        file->header.length = 0;
        return written;
    }
    layout_add(file->format, &file->held, body, events->lengths, events->count);
    self->held_bytes += file->header.length + file->held.length - held_before;
    file->queued = true;
    if (at_once || (file->claimed && file->held.length >= WORTH_WRITING_BYTES)) {
        return sink_flush(self, &file, 1, err);
    }
    return self->held_bytes < MAX_HELD_BYTES || sink_flush_queued(self, err);
}

static bool add_to_series(sink_files *self, sink_target *series, sink_events rest, error *err) {
    while (rest.count > 0) {
        sink_events next = rest;
        sink_file *piece = sink_series_place(self, series, &rest, &next.count, err);
        if (piece == nullptr) return false;
        next.length = 0;
        for (size_t i = 0; i < next.count; i++) next.length += next.lengths[i];
        if (!add_events(self, piece, &next, err)) return false;
        rest.data += next.length;
        rest.lengths += next.count;
        rest.count -= next.count;
    }
    return true;
}

bool sink_files_write(sink_files *self, const sink_events *events, error *err) {
    sink_target *target = self->fixed;
    if (target == nullptr) {
        if (events->count == 0) return true;
        target = sink_target_at(self, events->target);
        if (target->reserved == nullptr &&
            !(sink_target_reserve(self, target, err) && start_target(self, target, err))) {
            return false;
        }
    }
    return sink_rolls(self) ? add_to_series(self, target, *events, err)
                            : add_events(self, target->file, events, err);
}

// With no events at all, an old file is still replaced, and a new one still gets its ending.
static void queue_idle_file(sink_files *self, sink_file *file, bool last) {
    if (file->claimed) return;
    file_facts facts;
    file->queued = (sink_replaces(self) && file->mark.state == MARK_NONE) ||
                   (last && mark_look(self->root_fd, file->name, &facts) && facts.size == 0);
}

static bool checkpoint_file(sink_files *self, sink_file *file, bool last, error *err) {
    bool was_written = file->dirty || file->changed;
    if (!sink_file_settle(self, file, err)) return false;
    file->watched = false;
    if (file->series != nullptr && !file->finishing &&
        (last || !sink_rolls(self) || sink_piece_is_due(self, file))) {
        return sink_piece_finish(self, file, err);
    }
    if (last) return sink_file_end(self, file, err);
    if (file->fd < 0) return true;
    if (!sink_file_watch(self, file, err)) return false;
    file->watched = false; // the next write may be a long time coming
    // An idle computed file makes room for a busy one.
    return was_written || self->fixed != nullptr || sink_file_close(self, file, err);
}

// Takes the marks, and hands finished pieces to the committer.
static void collect(sink_files *self, notes *marks) {
    size_t kept = 0;
    for (size_t i = 0; i < self->file_count; i++) {
        sink_file *file = self->files[i];
        if (file->changed) mark_put(marks, SLOT_CHECKPOINT, file->name, &file->mark);
        if (file->changed && file->series != nullptr) {
            mark_put_series(marks, file->series->name, file->series->last_piece);
        }
        file->changed = false;
        if (file->finishing) {
            buffer_append(&self->renaming, file->name, strlen(file->name) + 1);
            sink_file_free(self, file);
        } else {
            self->files[kept++] = file;
        }
    }
    self->file_count = kept;
}

// Spares the next run from keeping a copy of what it cuts.
static bool save_own_ends(sink_files *self, error *err) {
    notes ends = {};
    for (size_t i = 0; i < self->file_count; i++) {
        const sink_file *file = self->files[i];
        if (file->changed && !file->has_other_writer && file->mark.piece == 0) {
            mark_put_own_end(&ends, file->name, &file->mark);
        }
    }
    bool saved = ends.packed.length == 0 || self->host->save(self->host, &ends, err);
    notes_free(&ends);
    return saved;
}

bool sink_files_prepare(sink_files *self, checkpoint_reason reason, notes *marks, error *err) {
    bool last = reason != CHECKPOINT_RUNNING;
    FOR_EACH_NAME(renamed, &self->renaming) mark_remove(marks, renamed);
    self->renaming.length = 0;
    if (self->fixed != nullptr && !sink_rolls(self)) queue_idle_file(self, self->fixed->file, last);
    if (!sink_flush_queued(self, err)) return false;
    for (size_t i = 0; i < self->file_count; i++) {
        if (!checkpoint_file(self, self->files[i], last, err)) return false;
    }
    if (reason == CHECKPOINT_HALTED && self->append && !save_own_ends(self, err)) return false;
    collect(self, marks);
    sync_set_free(&self->syncing);
    self->syncing = self->unsynced;
    self->unsynced = (sync_set){};
    return true;
}

bool sink_files_sync(sink_files *self, error *err) {
    return sync_set_run(&self->syncing) ||
           error_system(err, "cannot put the output in %s on disk", self->real_root);
}

// The next checkpoint drops the parts' marks, so the renames are synced before it.
bool sink_files_committed(sink_files *self, error *err) {
    sync_set *unsynced = self->host->durable ? &self->syncing : nullptr;
    FOR_EACH_NAME(part, &self->renaming) {
        fault_pass(FAULT_FILE_FINISHED);
        if (!sink_piece_publish(self, part, unsynced, err)) return false;
    }
    return sink_files_sync(self, err);
}

void sink_files_close(sink_files *self) {
    for (size_t i = 0; i < self->file_count; i++) sink_file_free(self, self->files[i]);
    for (size_t i = 0; i < COUNT_OF(self->compressors); i++) compressor_free(self->compressors[i]);
    sink_targets_free(self);
    sync_set_free(&self->unsynced);
    sync_set_free(&self->syncing);
    buffer_free(&self->compressed);
    buffer_free(&self->renaming);
    if (self->root_fd >= 0) close(self->root_fd);
    free(self->files);
    free(self->real_root);
    free(self->prefix);
    free(self);
}
