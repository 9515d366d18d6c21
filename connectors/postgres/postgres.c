// neap.postgres: its options, and what can be refused at load.
#include "connectors/postgres/postgres.h"

#include "connectors/postgres/link.h"
#include "connectors/sql/sink.h"

static const option_spec OPTIONS[] = {
    {"url", OPTION_TEXT, FOR_SINK | FOR_CLIENT},
    {"password", OPTION_TEXT, FOR_SINK | FOR_CLIENT},
    SQL_SINK_OPTIONS,
    {},
};

static bool check(const options *given, option_role role, format kind, error *err) {
    return pg_check_address(given, err) && (role != FOR_SINK || sql_check_sink(given, kind, err));
}

const connector_class POSTGRES_CONNECTOR = {
    .kind = "postgres",
    .argument = "url",
    .options = OPTIONS,
    .check = check,
    .sink = &POSTGRES_SINK,
    .client = &POSTGRES_CLIENT,
};
