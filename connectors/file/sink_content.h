// Reads back what an output file holds, decompressed.
#pragma once

#include "connectors/file/sink_files.h"

// `length` is never 0. Returns false once it has seen enough.
typedef bool content_visitor(void *context, const char *bytes, size_t length);

// Reads the open file's bytes from `from` up to `end`. If it is compressed, they are whole frames.
bool sink_read_content(const sink_file *file, uint64_t from, uint64_t end, content_visitor *visit,
                       void *context, error *err);
