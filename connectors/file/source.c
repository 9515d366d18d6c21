// The source goes round its table of files, and visits those that are due. A file that is found
// during a round waits for the next, so the rest of a rotated file comes before its successor.
#include "connectors/file/source.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "connectors/file/source_order.h"
#include "connectors/file/source_streams.h"
#include "connectors/file/source_visit.h"
#include "connectors/file/source_watch.h"

// Input that yields no record must not keep a worker from stopping.
enum { STEPS_PER_TURN = 128 };

// Marks a source that has run before, even if it found no file then.
static const char STARTED[] = "started";

typedef struct file_source {
    connector_host *host;
    parsing rules;
    file_table table;
    visitor visits;
    stream_set streams;
    file_watch watch;
    waker *alarm;
    size_t cursor;
    size_t round_end;
    bool round_was_busy;
    const char *awaited; // the missing pattern that the log last named
    _Atomic uint64_t done_bytes;
    _Atomic uint64_t total_bytes;
} file_source;

static bool is_word(const options *given, const char *name, const char *word) {
    return strcmp(option_text(given, name, ""), word) == 0;
}

bool file_source_check(const options *given, format kind, error *err) {
    for (const option *each = nullptr; (each = option_next(given, "path", each)) != nullptr;) {
        if (each->length == 0 || strlen(each->text) != each->length) {
            return error_set(err, "a path cannot be empty, or hold a zero byte");
        }
    }
    if (option_text(given, "start", nullptr) != nullptr && !is_word(given, "start", "earliest") &&
        !is_word(given, "start", "latest")) {
        return error_set(err, "`start` must be \"earliest\", \"latest\" or a byte offset");
    }
    if (option_text(given, "stop", nullptr) != nullptr && !is_word(given, "stop", "latest")) {
        return error_set(err, "`stop` must be \"latest\" or a byte offset");
    }
    return parsing_check(given, kind, err);
}

static uint64_t unread_bytes(const input_file *file) {
    uint64_t at = file->place.frame.offset;
    if (file->input != nullptr) {
        at = reader_intake(file->input)->at;
    } else if (compression_of_path(file->path) != COMPRESSION_NONE) {
        at = 0;
    }
    return file->seen.size > at ? file->seen.size - at : 0;
}

static bool scan(file_source *self, error *err) {
    file_table *table = &self->table;
    int64_t began_ms = clock_steady_ms();
    self->visits.needs_scan = false;
    file_watch_poll(&self->watch);
    if (!file_table_scan(table, err)) return false;
    file_watch_scanned(&self->watch, &table->directories, began_ms);
    uint64_t total = self->visits.read_bytes;
    for (size_t i = 0; i < table->count; i++) {
        const input_file *file = table->files[i];
        if (file->due || file == self->visits.file) total += unread_bytes(file);
    }
    self->total_bytes = total;
    if (self->visits.follow && table->missing != nullptr && table->missing != self->awaited) {
        log_printf(LOG_INFO, "waiting for %s to appear", table->missing);
        self->awaited = table->missing;
    }
    return stream_set_add(&self->streams, &table->streams, &self->rules, self->visits.follow, err);
}

static bool require_input(const file_source *self, error *err) {
    const file_table *table = &self->table;
    if (table->missing == nullptr || self->host->follow) return true;
    for (size_t i = 0; i < table->count; i++) {
        const input_file *file = table->files[i];
        if (file->rotated && file->due && unread_bytes(file) > 0) return true;
    }
    if (option_next(self->host->options, "exclude", nullptr) != nullptr) {
        return error_set(err, "no file matches %s, but for those in `exclude`", table->missing);
    }
    if (glob_has_wildcards(table->missing))
        return error_set(err, "no file matches %s", table->missing);
    return error_set(err, "cannot read %s: there is no such file", table->missing);
}

static void skip_to_end(input_file *file) {
    file->place.skip = file->seen.size;
    if (compression_of_path(file->path) != COMPRESSION_NONE) {
        file->finished = file->seen;
        file->due = false;
    }
}

static void apply_start(file_source *self) {
    const options *given = self->host->options;
    for (size_t i = 0; i < self->table.count; i++) {
        input_file *file = self->table.files[i];
        file->place.frame.from = (uint64_t)option_number(given, "start", 0);
        if (is_word(given, "start", "latest")) skip_to_end(file);
        if (file->place.frame.from > 0 || file->place.skip > 0) file_table_save(&self->table, file);
    }
}

static bool begin_run(file_source *self, error *err) {
    connector_host *host = self->host;
    notes *changes = &self->table.changes;
    if (!scan(self, err) || !require_input(self, err)) return false;
    if (notes_get(&host->saved, STARTED) != nullptr) return true;
    apply_start(self);
    if (host->durable) notes_set(changes, STARTED, "yes", strlen("yes"));
    // Where "latest" was must outlast a crash, or what is written meanwhile would be skipped.
    if (!is_word(host->options, "start", "latest")) return true;
    if (!host->save(host, changes, err)) return false;
    notes_clear(changes);
    return true;
}

static void source_close(void *state) {
    file_source *self = state;
    waker_close(self->alarm);
    file_watch_close(&self->watch);
    stream_set_close(&self->streams);
    copy_finder_reset(&self->visits.copies);
    file_table_free(&self->table);
    parsing_free(&self->rules);
    free(self);
}

static void *source_open(connector_host *host, error *err) {
    file_source *self = memory_zeroed(1, sizeof *self);
    double stop = option_number(host->options, "stop", -1);
    self->host = host;
    self->round_was_busy = true;
    self->visits = (visitor){
        .table = &self->table,
        .rules = &self->rules,
        .follow = host->follow && !is_word(host->options, "stop", "latest"),
        .stop_offset = stop >= 0 ? (uint64_t)stop : UINT64_MAX,
    };
    self->watch = self->visits.follow ? file_watch_open() : (file_watch){.events = -1};
    if (parsing_read(&self->rules, host->options, host->format, err) &&
        file_table_open(&self->table, host, &self->rules.settings, err) &&
        (self->alarm = waker_new(host, err)) != nullptr && begin_run(self, err)) {
        self->watch.hinted = true; // a change before the first watch sent no event
        return self;
    }
    source_close(self);
    return nullptr;
}

static bool scan_if_due(file_source *self, error *err) {
    if (!self->visits.follow) return !self->visits.needs_scan || scan(self, err);
    int64_t now_ms = clock_steady_ms();
    self->watch.hinted |= self->visits.needs_scan;
    if (!self->watch.hinted) file_watch_poll(&self->watch);
    if (now_ms < file_watch_next_scan_ms(&self->watch)) return true;
    self->round_was_busy = true;
    return scan(self, err);
}

// The next file to visit, or NULL at the end of a round.
static input_file *next_in_round(file_source *self) {
    int64_t now_ms = clock_steady_ms();
    while (self->cursor < self->round_end) {
        input_file *file = self->table.files[self->cursor++];
        if (!file->forgotten && (file->due || file->look_ms <= now_ms)) return file;
    }
    return nullptr;
}

// Does one piece of work on the files. `*idle` is set when a whole round has found none.
static bool take_step(file_source *self, batch *out, bool *idle, error *err) {
    if (self->visits.file != nullptr) return visit_continue(&self->visits, out, err);
    input_file *file = next_in_round(self);
    if (file != nullptr) {
        self->round_was_busy = true;
        return visit_begin(&self->visits, file, err);
    }
    if (!scan_if_due(self, err)) return false;
    *idle = !self->round_was_busy;
    copy_finder_reset(&self->visits.copies);
    file_table_tidy(&self->table);
    order_copies(&self->table);
    self->cursor = 0;
    self->round_end = self->table.count;
    self->round_was_busy = false;
    return true;
}

// A followed source ends by itself only at `stop`, or if all that it names are streams that ended.
static bool has_reached_end(const file_source *self) {
    const file_table *table = &self->table;
    if (!self->visits.follow) return true;
    size_t stopped = 0;
    for (size_t i = 0; i < table->count; i++) {
        const input_file *file = table->files[i];
        if (!file->at_stop && file->scan == table->scan && file->gone_ms == 0) return false;
        stopped += file->at_stop;
    }
    return table->missing == nullptr && stopped + self->streams.count > 0;
}

static read_result rest(file_source *self, int64_t wake_ms, error *err) {
    if (self->visits.follow) {
        if (!file_watch_arm(&self->watch, self->alarm, err)) return READ_FAILED;
        int64_t scan_ms = file_watch_next_scan_ms(&self->watch);
        if (scan_ms < wake_ms) wake_ms = scan_ms;
        for (size_t i = 0; i < self->table.count; i++) {
            if (self->table.files[i]->look_ms < wake_ms) wake_ms = self->table.files[i]->look_ms;
        }
    }
    if (wake_ms != LOOK_NEVER) waker_after(self->alarm, wake_ms - clock_steady_ms());
    return READ_WAIT;
}

static read_result read_records(file_source *self, batch *out, error *err) {
    if (self->rules.events_left == 0) return READ_END;
    if (self->visits.follow && !scan_if_due(self, err)) return READ_FAILED;
    bool idle = false;
    for (int step = 0; step < STEPS_PER_TURN && !idle && out->count == 0; step++) {
        if (!take_step(self, out, &idle, err)) return READ_FAILED;
    }
    self->done_bytes = self->visits.read_bytes;
    if (out->count > 0) {
        self->watch.input_ms = clock_steady_ms();
        return READ_BATCH;
    }
    if (!idle) {
        self->host->wake(self->host);
        return READ_WAIT;
    }
    int64_t wake_ms = LOOK_NEVER;
    read_result result =
        stream_set_read(&self->streams, &self->rules, self->alarm, &wake_ms, out, err);
    if (result == READ_BATCH || result == READ_FAILED) return result;
    return result == READ_END && has_reached_end(self) ? READ_END : rest(self, wake_ms, err);
}

static read_result source_read(void *state, batch *out, error *err) {
    file_source *self = state;
    read_result result = read_records(self, out, err);
    notes *changes = &self->table.changes;
    if (result == READ_FAILED || changes->packed.length == 0) return result;
    notes_merge(&out->position, changes);
    notes_clear(changes);
    if (out->count == 0) out->format = FORMAT_LINES;
    return READ_BATCH;
}

static void source_list_partitions(void *state, partition_visitor *visit, void *context) {
    const file_source *self = state;
    const file_table *table = &self->table;
    for (size_t i = 0; i < table->count; i++) {
        const input_file *file = table->files[i];
        bool has_unread = file->due || file == self->visits.file;
        if (file->forgotten || ((file->gone_ms != 0 || file->rotated) && !has_unread)) continue;
        visit(context, &(partition_facts){file->path, has_unread,
                                          (int64_t)(file->seen.modified_ns / 1000000) + 1});
    }
    for (size_t i = 0; i < self->streams.count; i++) {
        const feed *stream = &self->streams.feeds[i];
        if (!stream->ended) visit(context, &(partition_facts){stream->name});
    }
}

static bool source_reads_path(void *state, const char *path) {
    file_source *self = state;
    file_status status;
    if (file_status_of_path(path, &status) &&
        file_table_has_identity(&self->table, status.identity)) {
        return true;
    }
    return glob_covers(self->host->options, path);
}

static void source_progress(void *state, uint64_t *done, uint64_t *total) {
    file_source *self = state;
    *done = self->done_bytes;
    *total = self->total_bytes;
    if (*done > *total) *total = *done;
}

// A source that has started and knows no file reads each one from its first byte.
static bool source_reset(connector_host *host, int64_t to_ms, notes *out, error *err) {
    notes_set(out, STARTED, "yes", strlen("yes"));
    if (to_ms == RESET_EARLIEST) return true;
    parsing rules = {};
    file_table table = {};
    bool scanned = parsing_read(&rules, host->options, host->format, err) &&
                   file_table_open(&table, host, &rules.settings, err) &&
                   file_table_scan(&table, err);
    for (size_t i = 0; i < table.count; i++) {
        skip_to_end(table.files[i]);
        input_file_save(table.files[i], out);
    }
    file_table_free(&table);
    parsing_free(&rules);
    return scanned;
}

const source_class FILE_SOURCE = {
    .open = source_open,
    .read = source_read,
    .list_partitions = source_list_partitions,
    .reads_path = source_reads_path,
    .progress = source_progress,
    .close = source_close,
    .reset = source_reset,
};
