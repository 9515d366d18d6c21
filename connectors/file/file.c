// neap.file: its options, as a source and as a sink.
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
    {0},
};

static bool file_check(const options *given, option_role role, format kind, error *err) {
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
