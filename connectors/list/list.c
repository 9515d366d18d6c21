// A source of fixed values. They stay in the script's VM, and a record holds only a value's place
// in the list. If the script gave a format, its strings arrive as the option "text" instead.
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codec/framer.h"
#include "connectors/connector.h"

typedef struct list_source {
    connector_host *host;
    bool done;
} list_source;

static void *list_open(connector_host *host, error *err) {
    (void)err;
    list_source *self = memory_zeroed(1, sizeof *self);
    self->host = host;
    return self;
}

static bool add_records(const connector_host *host, batch *out, error *err) {
    const option *text = option_next(host->options, "text", nullptr);
    if (text != nullptr) {
        buffer_append(&out->data, text->text, text->length);
        return frame_all(out, host->format, nullptr, err);
    }
    size_t count = (size_t)option_number(host->options, "values", 0);
    for (size_t i = 0; i < count; i++) batch_add(out, 0, 0, i, 0);
    return true;
}

static void note_read(notes *out, size_t count) {
    char text[32];
    notes_set(out, "read", text, (size_t)snprintf(text, sizeof text, "%zu", count));
}

// One batch holds them all: each worker built its own list, and only one may be used.
static read_result list_read(void *source, batch *out, error *err) {
    list_source *self = source;
    if (self->done) return READ_END;
    self->done = true;
    if (!add_records(self->host, out, err)) return READ_FAILED;
    const char *saved = notes_get(&self->host->saved, "read");
    size_t read_before = saved != nullptr ? strtoull(saved, nullptr, 10) : 0;
    if (read_before >= out->count) return READ_END;
    note_read(&out->position, out->count);
    out->count -= read_before;
    memmove(out->records, out->records + read_before, out->count * sizeof(record));
    return READ_BATCH;
}

static bool list_reset(connector_host *host, int64_t to_ms, notes *out, error *err) {
    batch all = {};
    bool counted = to_ms == RESET_EARLIEST || add_records(host, &all, err);
    note_read(out, all.count);
    batch_free(&all);
    return counted;
}

static const source_class SOURCE = {
    .open = list_open, .read = list_read, .close = free, .reset = list_reset};

const connector_class LIST_CONNECTOR = {
    .kind = "list",
    .argument = "values",
    .options = (const option_spec[]){{"values", OPTION_VALUES, FOR_SOURCE}, {}},
    .source = &SOURCE,
};
