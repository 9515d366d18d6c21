#include "codec/format.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"

static const char *const NAMES[] = {"auto", "jsonl", "json",  "csv",
                                    "tsv",  "lines", "bytes", "values"};

static const struct {
    const char *extension;
    format kind;
} EXTENSIONS[] = {
    {".jsonl", FORMAT_JSONL}, {".ndjson", FORMAT_JSONL}, {".json", FORMAT_JSON},
    {".csv", FORMAT_CSV},     {".tsv", FORMAT_TSV},      {".tab", FORMAT_TSV},
    {".txt", FORMAT_LINES},   {".log", FORMAT_LINES},    {".bin", FORMAT_BYTES},
};

const char *format_name(format kind) {
    return NAMES[kind];
}

format format_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (strcmp(NAMES[i], name) == 0) return (format)i;
    }
    return FORMAT_AUTO;
}

static bool ends_with(const char *path, size_t length, const char *suffix) {
    size_t size = strlen(suffix);
    return length >= size && strncasecmp(path + length - size, suffix, size) == 0;
}

compression compression_of_path(const char *path) {
    size_t length = strlen(path);
    if (ends_with(path, length, ".gz")) return COMPRESSION_GZIP;
    return ends_with(path, length, ".zst") ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

format format_of_path(const char *path) {
    size_t length = strlen(path);
    if (compression_of_path(path) != COMPRESSION_NONE) length = (size_t)(strrchr(path, '.') - path);
    while (length > 0 && strchr("0123456789.-_", path[length - 1]) != nullptr) length--;
    for (size_t i = 0; i < COUNT_OF(EXTENSIONS); i++) {
        if (ends_with(path, length, EXTENSIONS[i].extension)) return EXTENSIONS[i].kind;
    }
    return FORMAT_AUTO;
}
