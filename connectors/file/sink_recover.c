// Coming back to the last checkpoint.
#include <errno.h>
#include <stdlib.h>

#include "base/fault.h"
#include "base/log.h"
#include "connectors/file/sink_files.h"
#include "connectors/file/sink_path.h"

static void load(sink_files *self, const note *saved) {
    mark stored;
    const char *name = mark_read(saved, &stored);
    if (name != nullptr) {
        sink_target *target = sink_target_named(self, name);
        if (target->file == nullptr) target->file = sink_file_new(self, name, FORMAT_AUTO);
        if (stored.serial < target->file->mark.serial) return;
        target->file->mark = stored;
        target->file->format = stored.layout.format;
        return;
    }
    uint64_t last_piece;
    name = mark_read_series(saved, &last_piece);
    if (name != nullptr) sink_target_named(self, name)->last_piece = last_piece;
}

static void forget(sink_file *file, notes *changes) {
    mark_remove(changes, file->name);
    file->mark = (mark){};
}

static void resume_piece(sink_files *self, sink_file *piece) {
    uint64_t number;
    char *series = sink_path_series(piece->name, &number);
    sink_target_named(self, piece->name)->file = nullptr;
    piece->series = sink_target_named(self, series);
    piece->series->piece = piece;
    piece->queued = true;
    free(series);
}

// One of many computed files must not hold up the rest; it is refused if events come for it.
static bool resume_computed(sink_files *self, sink_file *file, error *err) {
    error why;
    file_facts facts;
    claim_verdict verdict = sink_judge(self, file, &facts, &why);
    if (verdict == CLAIM_REFUSED) log_printf(LOG_WARN, "%s", why.message);
    file->queued = verdict == CLAIM_RESUME;
    return sink_file_close(self, file, err);
}

static bool recover_file(sink_files *self, sink_file *file, notes *changes, error *err) {
    const mark known = file->mark;
    if (known.state == MARK_FINISHED) {
        forget(file, changes);
        return sink_piece_publish(self, file->name, &self->unsynced, err);
    }
    if (known.state == MARK_CLOSED && known.piece == 0) return true;
    file_facts facts;
    if (!mark_look(self->root_fd, file->name, &facts)) {
        if (errno != ENOENT) return error_system(err, "cannot examine %s", file->path);
        if (known.length > 0) {
            log_printf(LOG_WARN,
                       "%s was moved or removed after a crash; events that it took after the last "
                       "checkpoint are written again",
                       file->path);
        }
        forget(file, changes);
        return true;
    }
    bool is_fixed = self->fixed != nullptr && self->fixed->file == file;
    // An undisturbed run would have made it only for an event, and that may now go elsewhere.
    if (known.state == MARK_OPEN && known.length == 0 && mark_same_file(known.birth, facts.birth) &&
        (known.piece > 0 || !(is_fixed || self->append))) {
        forget(file, changes);
        return sink_remove(self, file->name, err);
    }
    if (known.piece > 0) {
        resume_piece(self, file);
        return true;
    }
    file->queued = is_fixed;
    return is_fixed || resume_computed(self, file, err);
}

// A mark goes only once the rename or removal that it stood for is on disk.
static bool save_removals(sink_files *self, const notes *changes, error *err) {
    if (changes->packed.length == 0) return true;
    if (!sync_set_run(&self->unsynced)) return error_system(err, "cannot sync %s", self->real_root);
    fault_pass(FAULT_FILE_TIDIED);
    return self->host->save(self->host, changes, err);
}

bool sink_recover(sink_files *self, error *err) {
    note saved;
    for (size_t cursor = 0; notes_next(&self->host->saved, &cursor, &saved);) load(self, &saved);
    notes changes = {};
    bool recovered = true;
    for (size_t i = 0; recovered && i < self->file_count; i++) {
        recovered = recover_file(self, self->files[i], &changes, err);
    }
    recovered = recovered && save_removals(self, &changes, err) && sink_flush_queued(self, err);
    notes_free(&changes);
    return recovered;
}
