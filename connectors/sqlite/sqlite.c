// neap.sqlite: its options, and what can be refused at load.
#include "connectors/sqlite/sqlite.h"

#include "connectors/sql/sink.h"
#include "connectors/sqlite/link.h"

static const option_spec OPTIONS[] = {
    {"path", OPTION_TEXT, FOR_SINK | FOR_CLIENT},
    SQL_SINK_OPTIONS,
    {},
};

static bool check(const options *given, option_role role, format kind, error *err) {
    const option *path = option_next(given, "path", nullptr);
    if (strlen(path->text) != path->length) return error_set(err, "`path` holds a NUL");
    return sqlite_check_path(path->text, err) &&
           (role != FOR_SINK || sql_check_sink(given, kind, err));
}

const connector_class SQLITE_CONNECTOR = {
    .kind = "sqlite",
    .argument = "path",
    .options = OPTIONS,
    .check = check,
    .sink = &SQLITE_SINK,
    .client = &SQLITE_CLIENT,
};
