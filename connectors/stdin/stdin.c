// neap.stdin: events from standard input, as they arrive, until it ends.
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "connectors/feed.h"

typedef struct stdin_source {
    parsing rules;
    feed input;
    waker *alarm;
    struct stat status;
    _Atomic uint64_t done_bytes;
} stdin_source;

static void stdin_close(void *state) {
    stdin_source *self = state;
    waker_close(self->alarm);
    feed_close(&self->input);
    parsing_free(&self->rules);
    free(self);
}

static void *stdin_open(connector_host *host, error *err) {
    stdin_source *self = memory_zeroed(1, sizeof *self);
    bool ready = (fstat(STDIN_FILENO, &self->status) == 0 ||
                  error_system(err, "cannot read standard input")) &&
                 parsing_read(&self->rules, host->options, host->format, err) &&
                 (self->alarm = waker_new(host, err)) != nullptr;
    if (!ready) {
        stdin_close(self);
        return nullptr;
    }
    self->input = feed_open(STDIN_FILENO, "stdin", &self->rules);
    return self;
}

static read_result stdin_read(void *state, batch *out, error *err) {
    stdin_source *self = state;
    int64_t wake_ms = INT64_MAX;
    read_result result = feed_read(&self->input, &self->rules, self->alarm, &wake_ms, out, err);
    self->done_bytes = reader_intake(self->input.input)->consumed;
    if (result == READ_WAIT && wake_ms != INT64_MAX) {
        waker_after(self->alarm, wake_ms - clock_steady_ms());
    }
    return result;
}

static bool stdin_reads_path(void *state, const char *path) {
    const stdin_source *self = state;
    struct stat other;
    return S_ISREG(self->status.st_mode) && stat(path, &other) == 0 &&
           other.st_dev == self->status.st_dev && other.st_ino == self->status.st_ino;
}

static void stdin_progress(void *state, uint64_t *done, uint64_t *total) {
    stdin_source *self = state;
    *done = self->done_bytes;
    *total = S_ISREG(self->status.st_mode) ? (uint64_t)self->status.st_size : 0;
}

static bool stdin_check(const options *given, option_role role, format kind, error *err) {
    (void)role;
    return parsing_check(given, kind, err);
}

static const option_spec OPTIONS[] = {PARSING_OPTIONS, {}};

static const source_class SOURCE = {
    .open = stdin_open,
    .read = stdin_read,
    .reads_path = stdin_reads_path,
    .progress = stdin_progress,
    .close = stdin_close,
};

const connector_class STDIN_CONNECTOR = {
    .kind = "stdin",
    .options = OPTIONS,
    .check = stdin_check,
    .source = &SOURCE,
};
