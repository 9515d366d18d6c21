// neap.http: events from the bodies of requests, and calls to other services.
#include "connectors/http/claim.h"
#include "connectors/http/client.h"
#include "connectors/http/source.h"
#include "connectors/http/transfer.h"
#include "connectors/parsing.h"

static bool http_check(const options *given, option_role role, format kind, error *err) {
    if (role == FOR_CLIENT) return http_client_check(given, err);
    route_terms terms;
    if (!terms_read(&terms, given, err)) return false;
    return check_columns_apply(given, kind == FORMAT_AUTO ? FORMAT_JSON : kind, err) &&
           parsing_check(given, kind, err);
}

static const option_spec OPTIONS[] = {
    {"url", OPTION_TEXT, FOR_SOURCE | FOR_CLIENT},
    {"method", OPTION_TEXT | OPTION_TEXT_LIST, FOR_SOURCE},
    {"token", OPTION_TEXT, FOR_SOURCE | FOR_CLIENT},
    {"verify", OPTION_FUNCTION, FOR_SOURCE},
    {"max_body", OPTION_SIZE, FOR_SOURCE | FOR_CLIENT},
    {"timeout", OPTION_DURATION, FOR_SOURCE},
    REMOTE_OPTIONS(FOR_CLIENT),
    COLUMN_OPTIONS,
    {0},
};

const connector_class HTTP_CONNECTOR = {
    .kind = "http",
    .argument = "url",
    .options = OPTIONS,
    .check = http_check,
    .settle = claims_settle,
    .source = &HTTP_SOURCE,
    .client = &HTTP_CLIENT,
};
