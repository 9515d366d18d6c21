// neap.file: its options, as a source and as a sink.
#include <strings.h>

#include "connectors/file/sink.h"
#include "connectors/file/source.h"
#include "connectors/parsing.h"

static const option_spec OPTIONS[] = {
    {"path", OPTION_TEXT | OPTION_TEXT_LIST, FOR_SOURCE},
    {"exclude", OPTION_TEXT | OPTION_TEXT_LIST, FOR_SOURCE},
    {"start", OPTION_TEXT | OPTION_COUNT, FOR_SOURCE},
    {"stop", OPTION_TEXT | OPTION_COUNT, FOR_SOURCE},
    PARSING_OPTIONS,
    {"path", OPTION_TEXT | OPTION_FUNCTION, FOR_SINK},
    {"dir", OPTION_TEXT, FOR_SINK},
    {"columns", OPTION_TEXT_LIST, FOR_SINK},
    {"delimiter", OPTION_TEXT, FOR_SINK},
    {"header", OPTION_BOOLEAN, FOR_SINK},
    {"formulas", OPTION_BOOLEAN, FOR_SINK},
    {"append", OPTION_BOOLEAN, FOR_SINK},
    {"roll.time", OPTION_DURATION, FOR_SINK},
    {"roll.bytes", OPTION_SIZE, FOR_SINK},
    {},
};

// With an unknown extension these would be taken for JSON, and written as it.
static bool is_foreign(const char *path) {
    static const char *const EXTENSIONS[] = {".7z",  ".arrow", ".avro",    ".bz2", ".lz4",
                                             ".ods", ".orc",   ".parquet", ".xls", ".xlsx",
                                             ".xz",  ".zip",   nullptr};
    const char *dot = strrchr(path, '.');
    for (const char *const *each = EXTENSIONS; dot != nullptr && *each != nullptr; each++) {
        if (strcasecmp(dot, *each) == 0) return true;
    }
    return false;
}

static bool check_paths(const options *given, const char *name, format kind, error *err) {
    for (const option *each = nullptr; (each = option_next(given, name, each)) != nullptr;) {
        if (each->text == nullptr) continue;
        if (strncmp(each->text, "~/", 2) == 0) {
            return error_set(err, "only a shell knows \"~\"; write neap.env \"HOME\" .. \"%s\"",
                             each->text + 1);
        }
        if (kind == FORMAT_AUTO && strcmp(name, "path") == 0 && is_foreign(each->text)) {
            return error_set(
                err, "%s files are not supported; use JSON, CSV or text, plain or as .gz or .zst",
                strrchr(each->text, '.'));
        }
    }
    return true;
}

static bool file_check(const options *given, option_role role, format kind, error *err) {
    if (!check_paths(given, "path", kind, err) || !check_paths(given, "dir", kind, err))
        return false;
    return (role == FOR_SOURCE ? file_source_check : file_sink_check)(given, kind, err);
}

const connector_class FILE_CONNECTOR = {
    .kind = "file",
    .argument = "path",
    .options = OPTIONS,
    .check = file_check,
    .source = &FILE_SOURCE,
    .sink = &FILE_SINK,
};
