// neap.stdout: events on standard output, as soon as they are ready.
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "connectors/parsing.h"
#include "connectors/stream.h"

static void *stdout_open(connector_host *host, error *err) {
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
        !host->may_write(host, "/dev/stdout", err)) {
        error_set(err, "standard output is a file that this pipeline reads; send it elsewhere");
        return nullptr;
    }
    stream *self = memory_zeroed(1, sizeof *self);
    *self = (stream){.fd = STDOUT_FILENO, .name = "standard output", .layout.format = host->format};
    return self;
}

static bool stdout_write(void *self, const sink_events *events, error *err) {
    return stream_write(self, events, err);
}

static bool stdout_prepare(void *self, checkpoint_reason reason, notes *marks, error *err) {
    (void)marks;
    return stream_flush(self, reason, err);
}

static void stdout_close(void *self) {
    stream_free(self);
    free(self);
}

static bool stdout_check(const options *given, option_role role, format kind, error *err) {
    (void)role;
    return check_columns_apply(given, kind == FORMAT_AUTO ? FORMAT_JSONL : kind, err);
}

static const option_spec OPTIONS[] = {
    {"columns", OPTION_TEXT_LIST, FOR_SINK},
    {"delimiter", OPTION_TEXT, FOR_SINK},
    {"header", OPTION_BOOLEAN, FOR_SINK},
    {"formulas", OPTION_BOOLEAN, FOR_SINK},
    {},
};

static const sink_class SINK = {
    .open = stdout_open,
    .write = stdout_write,
    .prepare = stdout_prepare,
    .close = stdout_close,
    .guarantee = "at least once",
};

const connector_class STDOUT_CONNECTOR = {
    .kind = "stdout",
    .options = OPTIONS,
    .check = stdout_check,
    .sink = &SINK,
};
