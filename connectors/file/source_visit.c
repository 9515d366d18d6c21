#include "connectors/file/source_visit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"

enum {
    RETIRE_MS = 5000,  // a rotated or deleted file that is silent for this long is complete
    COPYING_MS = 2000, // a copy this fresh may still take the place of its original
};

static void unlist(visitor *self, const input_file *file) {
    size_t kept = 0;
    for (size_t i = 0; i < self->open_count; i++) {
        if (self->open[i] != file) self->open[kept++] = self->open[i];
    }
    self->open_count = kept;
}

static void close_file(visitor *self, input_file *file) {
    unlist(self, file);
    input_file_close(file);
}

// Leaves the file closed if it is no longer at its path.
static bool open_file(visitor *self, input_file *file, file_status *status, error *err) {
    unlist(self, file);
    if (self->open_count == MAX_OPEN_FILES) close_file(self, self->open[0]);
    if (file->fd < 0) file->fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->fd < 0) {
        return errno == ENOENT || errno == ENOTDIR ||
               error_system(err, "cannot read %s", file->path);
    }
    self->open[self->open_count++] = file;
    if (!file_status_of_fd(file->fd, status))
        return error_system(err, "cannot read %s", file->path);
    if (!file_identity_equals(status->identity, file->identity)) close_file(self, file);
    return true;
}

static bool is_retiring(const input_file *file) {
    return file->rotated || file->gone_ms != 0;
}

static frame_end judge_end(const visitor *self, input_file *file, const file_status *status) {
    const connector_host *host = self->table->host;
    int64_t now_ms = clock_steady_ms();
    bool changed = !file_version_equals(file->looked, status->version);
    if (changed) {
        // On a first look, only the file's own clock tells how long it has been silent.
        int64_t age_ms = clock_wall_ms() - (int64_t)(status->version.modified_ns / 1000000);
        file->grew_ms = file->looked.modified_ns == 0 && age_ms > 0 ? now_ms - age_ms : now_ms;
        file->looked = status->version;
    }
    int64_t silent_ms = now_ms - file->grew_ms;
    bool retired = is_retiring(file) && silent_ms >= RETIRE_MS;
    if (!self->follow) return host->durable && !host->final && !retired ? FRAME_PAUSE : FRAME_END;
    if (changed) return FRAME_MORE;
    if (retired) return FRAME_END;
    return silent_ms >= self->rules->quiet_ms ? FRAME_QUIET : FRAME_MORE;
}

static void start_reader(visitor *self, input_file *file) {
    const read_place *place = self->original != nullptr ? &self->original->place : &file->place;
    reader_free(file->input);
    file->input = reader_new(&self->rules->settings, file->path, file->fd, place);
}

// False if it is too early to tell whether the file is a copy.
static bool look_for_original(visitor *self, input_file *file, const file_status *status) {
    if (file->is_original || !read_place_is_start(&file->place) || file->looked.size == 0) {
        return true;
    }
    self->original = copy_finder_find_gone(&self->copies, self->table, file);
    if (self->original != nullptr) {
        start_reader(self, file);
        return true;
    }
    bool fresh = llabs(self->table->scanned_ms - status->touched_ms) < COPYING_MS ||
                 llabs(clock_wall_ms() - status->touched_ms) < COPYING_MS;
    return !(self->follow && fresh && copy_finder_has_living(&self->copies, self->table, file));
}

bool visit_begin(visitor *self, input_file *file, error *err) {
    file->due = false;
    file->look_ms = LOOK_NEVER;
    if (file->gone_ms != 0 && file->fd < 0) return true;
    file_status status = {};
    if (!open_file(self, file, &status, err)) return false;
    if (file->fd < 0) {
        file->looked = (file_version){};
        self->needs_scan = true;
        return true;
    }
    self->end = judge_end(self, file, &status);
    if (!look_for_original(self, file, &status)) {
        file->look_ms = clock_steady_ms() + self->rules->quiet_ms + 1;
        return true;
    }
    if (file->input == nullptr) start_reader(self, file);
    reader_expect(file->input, file->looked.size, self->end);
    self->file = file;
    return true;
}

// The place stays in the table as that of a file that is gone, for a copy may yet turn up.
static void start_over(visitor *self, input_file *file) {
    file_table *table = self->table;
    close_file(self, file);
    if (!is_retiring(file)) {
        log_printf(LOG_INFO, "%s was truncated or rewritten; reading it from the start",
                   file->path);
        file_status status = {.identity = file->identity, .version = file->looked};
        input_file *fresh = file_table_add(table, file->path, &status);
        fresh->is_original = true;
        file_table_save(table, fresh);
    }
    file->identity = (file_identity){};
    file->gone_ms = table->scanned_ms;
    file->due = false;
    file_table_save(table, file);
    self->file = nullptr;
}

static void read_again(visitor *self, input_file *file) {
    self->original = nullptr;
    start_reader(self, file);
    reader_expect(file->input, file->looked.size, self->end);
}

static void plan_next_look(const visitor *self, input_file *file) {
    int64_t quiet_ms = file->grew_ms + self->rules->quiet_ms;
    // A change within one tick of the file's clock can leave its version as it was.
    bool unsettled = reader_is_holding(file->input) || quiet_ms > clock_steady_ms();
    if (self->end == FRAME_MORE && unsettled) {
        file->look_ms = quiet_ms;
    } else {
        file->look_ms = is_retiring(file) ? file->grew_ms + RETIRE_MS : LOOK_NEVER;
    }
}

static void finish(visitor *self, input_file *file, reader_result result) {
    bool holding = reader_is_holding(file->input);
    bool is_whole = result == READER_DRY && !holding;
    if (is_whole && reader_intake(file->input)->decoding != nullptr && file->looked.size > 0 &&
        !file_version_equals(file->finished, file->looked)) {
        file->finished = file->looked;
        file_table_save(self->table, file);
    }
    // A table with no rows yet is held only because its dialect is still open.
    bool rowless =
        format_has_columns(file->place.frame.kind) && file->place.frame.phase == PHASE_START;
    if (result == READER_DRY && holding && self->end == FRAME_PAUSE && !rowless) {
        log_printf(LOG_WARN,
                   "%s:%" PRIu64
                   ": the end of the file looks unfinished, and is left for the next "
                   "run; --final takes it as it is",
                   file->path, file->place.frame.line);
    }
    file->done = !self->follow;
    file->at_stop = file->place.frame.offset >= self->stop_offset;
    if (self->end >= FRAME_PAUSE || result == READER_ENDED) {
        close_file(self, file);
    } else {
        plan_next_look(self, file);
    }
    if (self->original != nullptr) close_file(self, file);
    self->original = self->file = nullptr;
}

static void record_place(visitor *self, input_file *file) {
    frame_state before = file->place.frame;
    if (!reader_place(file->input, &file->place)) return;
    if (self->original != nullptr) {
        log_printf(LOG_INFO, "%s carries on from %s, at byte %" PRIu64, file->path,
                   self->original->path, self->original->place.frame.offset);
        close_file(self, self->original);
        self->original->forgotten = true;
        file_table_save(self->table, self->original);
        self->original = nullptr;
    }
    const frame_state *after = &file->place.frame;
    if (after->offset != before.offset || after->phase != before.phase) {
        file_table_save(self->table, file);
    }
}

bool visit_continue(visitor *self, batch *out, error *err) {
    input_file *file = self->file;
    uint64_t consumed = reader_intake(file->input)->consumed;
    reader_bound(file->input, self->rules->events_left, self->stop_offset);
    reader_result result = reader_read(file->input, out, err);
    if (reader_intake(file->input)->consumed > consumed) {
        self->read_bytes += reader_intake(file->input)->consumed - consumed;
    }
    if (result == READER_FAILED && file->gone_ms == 0) return false;
    if (result == READER_FAILED) {
        // Nobody can mend a file that was deleted.
        log_printf(LOG_WARN, "%s", err->message);
        close_file(self, file);
        self->original = self->file = nullptr;
    } else if (result == READER_DISTURBED ||
               (result == READER_FOREIGN && self->original != nullptr)) {
        file->is_original |= result == READER_FOREIGN;
        read_again(self, file);
    } else if (result == READER_FOREIGN) {
        start_over(self, file);
    } else {
        self->rules->events_left -= out->count;
        if (out->count > 0) buffer_append_text(&out->partition, file->path);
        record_place(self, file);
        if (result != READER_MORE) finish(self, file, result);
    }
    return true;
}
