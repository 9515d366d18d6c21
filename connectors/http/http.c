// neap.http: events from the bodies of requests, events sent in requests, and calls to other
// services.
#include "connectors/http/claim.h"
#include "connectors/http/client.h"
#include "connectors/http/sink.h"
#include "connectors/http/source.h"
#include "connectors/http/transfer.h"
#include "connectors/parsing.h"
#include "connectors/publisher.h"

static bool http_check(const options *given, option_role role, format kind, error *err) {
    if (role == FOR_CLIENT) return http_client_check(given, err);
    if (!check_columns_apply(given, kind == FORMAT_AUTO ? FORMAT_JSON : kind, err)) return false;
    if (role == FOR_SINK) return http_sink_check(given, kind, err);
    route_terms terms;
    return terms_read(&terms, given, err) && parsing_check(given, kind, err);
}

static const option_spec OPTIONS[] = {
    {"url", OPTION_TEXT, FOR_BOTH | FOR_CLIENT},
    {"method", OPTION_TEXT | OPTION_TEXT_LIST, FOR_SOURCE},
    {"token", OPTION_TEXT, FOR_BOTH | FOR_CLIENT},
    {"verify", OPTION_FUNCTION, FOR_SOURCE},
    {"max_body", OPTION_SIZE, FOR_SOURCE | FOR_CLIENT},
    {"timeout", OPTION_DURATION, FOR_BOTH},
    {"headers.*", OPTION_TEXT, FOR_CLIENT},
    CERTIFICATE_OPTIONS(FOR_SINK | FOR_CLIENT),
    COLUMN_OPTIONS,

    {"method", OPTION_TEXT, FOR_SINK},
    {"batch", OPTION_BOOLEAN | OPTION_COUNT, FOR_SINK},
    {"headers", OPTION_FUNCTION, FOR_SINK},
    {"headers.*", OPTION_TEXT | OPTION_FUNCTION, FOR_SINK},
    {"columns", OPTION_TEXT_LIST, FOR_SINK},
    {"delimiter", OPTION_TEXT, FOR_SINK},
    {"header", OPTION_BOOLEAN, FOR_SINK},
    {"formulas", OPTION_BOOLEAN, FOR_SINK},
    OUTBOX_OPTION,
    {},
};

const connector_class HTTP_CONNECTOR = {
    .kind = "http",
    .argument = "url",
    .options = OPTIONS,
    .check = http_check,
    .settle = claims_settle,
    .source = &HTTP_SOURCE,
    .sink = &HTTP_SINK,
    .client = &HTTP_CLIENT,
};
