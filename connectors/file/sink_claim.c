// Taking up a file: deciding where writing goes on, committing that, and only then changing it.
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/memory.h"
#include "connectors/file/sink_files.h"
#include "connectors/file/sink_path.h"

enum { COPY_STEP_BYTES = 1 << 30 };

static const char REMEDY[] = "move it away to start a new file, or set append = true to add to it";

// Says why a file that is not empty cannot be taken up where its mark left off.
static bool matches_mark(const sink_file *file, const file_facts *facts, error *why) {
    const mark *known = &file->mark;
    bool same_file = mark_same_file(facts->birth, known->birth);
    if (known->state == MARK_NONE || (known->length == 0 && !same_file)) {
        return error_set(why, "%s already exists, and this pipeline did not write it", file->path);
    }
    if (facts->size < known->length) {
        return error_set(
            why, "%s has %" PRIu64 " bytes, fewer than the %" PRIu64 " that this pipeline wrote",
            file->path, facts->size, known->length);
    }
    uint64_t fingerprint = 0;
    if (!mark_fingerprint(file->fd, known->length, &fingerprint)) {
        return error_system(why, "cannot read %s", file->path);
    }
    if (fingerprint != known->fingerprint) {
        return error_set(why, "%s has been changed or replaced since this pipeline wrote it",
                         file->path);
    }
    if (known->state == MARK_OPEN && !same_file && facts->size > known->length) {
        return error_set(
            why,
            "%s is a copy of the file that was being written when the pipeline crashed, "
            "and only its first %" PRIu64 " bytes were committed",
            file->path, known->length);
    }
    return known->length == 0 || known->layout.format == file->format ||
           error_set(why, "%s was written as %s, and the format is now %s", file->path,
                     format_name(known->layout.format), format_name(file->format));
}

// With CLAIM_ADOPT, `err` says what is amiss if the file has a mark.
claim_verdict sink_judge(sink_files *self, sink_file *file, file_facts *facts, error *err) {
    if (!sink_file_open(self, file, facts, err)) return CLAIM_REFUSED;
    bool replaces = sink_replaces(self) && file->mark.state == MARK_NONE;
    if (facts->size == 0 || replaces) return CLAIM_FRESH;
    if (matches_mark(file, facts, err)) {
        if (file->mark.state == MARK_OPEN || facts->size == file->mark.length) return CLAIM_RESUME;
        error_set(err, "another program has added to %s", file->path);
        return CLAIM_ADOPT;
    }
    if (self->append) return CLAIM_ADOPT;
    error cause = *err;
    error_set(err, "%s; %s", cause.message, REMEDY);
    return CLAIM_REFUSED;
}

static bool find_start(sink_files *self, sink_file *file, file_facts *facts, error *err) {
    mark *known = &file->mark;
    claim_verdict verdict = sink_judge(self, file, facts, err);
    if (verdict == CLAIM_REFUSED) return false;
    file->has_uncertain_tail =
        verdict == CLAIM_RESUME && known->state == MARK_OPEN && self->append && known->piece == 0 &&
        facts->size > known->length &&
        !mark_has_own_end(&self->host->saved, file->name, file->fd, facts->size);
    known->layout.format = file->format;
    if (verdict == CLAIM_RESUME) {
        known->length -= known->ending_length;
        return true;
    }
    if (verdict == CLAIM_ADOPT) {
        if (known->state != MARK_NONE) {
            log_printf(LOG_WARN, "%s; new events go after what it holds", err->message);
        }
        return sink_find_end(file, facts->size, err);
    }
    if (known->length > 0) {
        log_printf(LOG_INFO, "%s has been moved, removed or emptied, and is started anew",
                   file->path);
    }
    known->length = 0;
    known->layout.state = LAYOUT_EMPTY;
    return true;
}

// Not only the file's own directory: an earlier run may have made the others and then crashed.
static bool sync_entry(sink_files *self, const sink_file *file) {
    int parent = sink_path_open_parent(self->root_fd, file->name, false, &self->unsynced);
    return parent >= 0 && close(parent) == 0;
}

static bool begin(sink_files *self, sink_file *file, notes *claims, error *err) {
    mark *known = &file->mark;
    file_facts facts = {};
    if (!find_start(self, file, &facts, err)) return false;
    bool is_new = known->length == 0 || !mark_same_file(known->birth, facts.birth);
    if (!mark_fingerprint(file->fd, known->length, &known->fingerprint) ||
        (self->host->durable && is_new && !sync_entry(self, file))) {
        return error_system(err, "cannot take up %s", file->path);
    }
    known->state = MARK_OPEN;
    known->birth = facts.birth;
    known->ending_length = 0;
    file->written_back = known->length;
    file->needs_cut = facts.size > known->length;
    file->claimed = file->watched = true;
    file->header_checked = false;
    mark_put(claims, SLOT_CLAIM, file->name, known);
    fault_pass(FAULT_FILE_OPENED);
    return true;
}

static bool examine(sink_files *self, sink_file *file, notes *claims, error *err) {
    if (!sink_file_watch(self, file, err)) return false;
    if (file->claimed && file->format != file->mark.layout.format &&
        !sink_file_end(self, file, err)) {
        return false;
    }
    if (!file->claimed && !begin(self, file, claims, err)) return false;
    if (file->header.length > 0 && !file->header_checked) {
        file->header_checked = true;
        span header = {file->header.data, file->header.length};
        if (file->mark.layout.state != LAYOUT_EMPTY &&
            !(sink_file_reopen(self, file, err) &&
              sink_check_header(self, file, file->mark.length, header, err))) {
            return false;
        }
    }
    return sink_file_release(self, file, err);
}

static bool copy_tail(const sink_file *file, int copy) {
    off_t offset = (off_t)file->mark.length;
    ssize_t sent;
    while ((sent = sendfile(copy, file->fd, &offset, COPY_STEP_BYTES)) > 0) continue;
    return sent == 0 && fsync(copy) == 0;
}

// A file that is appended to may have other writers, and after a crash nothing tells their bytes
// from the sink's own.
static bool keep_tail(sink_files *self, const sink_file *file, error *err) {
    char *name = text_format(".%s.cut-%" PRId64, sink_path_base(file->name), clock_wall_ms());
    struct stat status;
    int parent = sink_path_open_parent(self->root_fd, file->name, false, nullptr);
    int copy =
        parent < 0 || fstat(file->fd, &status) != 0
            ? -1
            : openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0666);
    bool kept = (copy >= 0 && copy_tail(file, copy) && fsync(parent) == 0) ||
                error_system(err, "cannot keep the end of %s as %s", file->path, name);
    if (kept) {
        log_printf(
            LOG_WARN,
            "%s goes back to its last checkpoint; what followed is kept beside it as %s, which "
            "can be removed unless another program also appends to the file",
            file->path, name);
    }
    if (copy >= 0) close(copy);
    if (parent >= 0) close(parent);
    free(name);
    return kept;
}

static bool cut(sink_files *self, sink_file *file, error *err) {
    if (!sink_file_reopen(self, file, err)) return false;
    if (file->has_uncertain_tail && !keep_tail(self, file, err)) return false;
    if (ftruncate(file->fd, (off_t)file->mark.length) != 0) {
        return error_system(err, "cannot cut %s", file->path);
    }
    file->needs_cut = false;
    file->dirty = true;
    fault_pass(FAULT_FILE_CUT);
    return sink_file_release(self, file, err);
}

bool sink_claim(sink_files *self, sink_file *const *files, size_t count, error *err) {
    notes claims = {};
    bool ready = true;
    for (size_t i = 0; ready && i < count; i++) ready = examine(self, files[i], &claims, err);
    if (ready && claims.packed.length > 0) {
        ready = self->host->save(self->host, &claims, err);
        fault_pass(FAULT_FILE_CLAIMED);
    }
    notes_free(&claims);
    for (size_t i = 0; ready && i < count; i++) {
        if (files[i]->needs_cut) ready = cut(self, files[i], err);
    }
    return ready;
}

static bool write_held(sink_files *self, sink_file *file, error *err) {
    if (!sink_file_reopen(self, file, err) ||
        !sink_file_write(self, file, (span){file->held.data, file->held.length}, err)) {
        return false;
    }
    self->held_bytes -= file->header.length + file->held.length;
    buffer_free(&file->header);
    buffer_free(&file->held);
    file->queued = false;
    return file->finishing ? sink_file_end(self, file, err) : sink_file_release(self, file, err);
}

bool sink_flush(sink_files *self, sink_file *const *files, size_t count, error *err) {
    bool flushed = sink_claim(self, files, count, err);
    for (size_t i = 0; flushed && i < count; i++) flushed = write_held(self, files[i], err);
    return flushed;
}

bool sink_flush_queued(sink_files *self, error *err) {
    sink_file **queued = memory_resize(nullptr, self->file_count, sizeof *queued);
    size_t count = 0;
    for (size_t i = 0; i < self->file_count; i++) {
        if (self->files[i]->queued) queued[count++] = self->files[i];
    }
    bool flushed = sink_flush(self, queued, count, err);
    free(queued);
    return flushed;
}
