#pragma once

typedef enum format {
    FORMAT_AUTO, // not given: a file's extension decides, and otherwise it is JSON
    FORMAT_JSONL,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_TSV,
    FORMAT_LINES,
    FORMAT_BYTES,
    FORMAT_VALUES, // the encoding of state, for a sink that is written in Lua
} format;

typedef enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD } compression;

const char *format_name(format kind);
// FORMAT_AUTO if there is no such format.
format format_named(const char *name);
// By extension, in any letter case, looking under ".gz", ".zst" and rotation suffixes such as ".1"
// or "-20240131". FORMAT_AUTO if the extension says nothing.
format format_of_path(const char *path);
compression compression_of_path(const char *path);

static inline bool format_has_columns(format kind) {
    return kind == FORMAT_CSV || kind == FORMAT_TSV;
}
