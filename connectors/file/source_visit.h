// A visit reads one file from its place to the end that it has when the visit begins.
#pragma once

#include "connectors/file/source_copies.h"
#include "connectors/parsing.h"

// A followed file stays open, so that it can be finished after it is deleted or moved away.
enum { MAX_OPEN_FILES = 64 };

typedef struct visitor {
    file_table *table;
    parsing *rules;
    bool follow;
    uint64_t stop_offset;

    input_file *file;     // the one being visited, or NULL
    input_file *original; // whose place `file` is trying out, or NULL
    frame_end end;
    copy_finder copies;
    input_file *open[MAX_OPEN_FILES]; // the one visited longest ago comes first
    size_t open_count;
    bool needs_scan; // a file was not where the table has it
    uint64_t read_bytes;
} visitor;

// Sets `file`, unless there turns out to be nothing to do for now.
bool visit_begin(visitor *self, input_file *file, error *err);
// Reads up to a batch, which may be left with no records. It clears `file` at the visit's end.
bool visit_continue(visitor *self, batch *out, error *err);
