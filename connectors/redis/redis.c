// neap.redis: its options, and what can be refused at load.
#include "connectors/parsing.h"
#include "connectors/publisher.h"
#include "connectors/redis/address.h"
#include "connectors/redis/client.h"
#include "connectors/redis/sink.h"
#include "connectors/redis/source.h"

static const option_spec OPTIONS[] = {
    {"url", OPTION_TEXT, FOR_BOTH | FOR_CLIENT},
    {"ca_file", OPTION_TEXT, FOR_BOTH | FOR_CLIENT},
    {"stream", OPTION_TEXT, FOR_BOTH},
    {"field", OPTION_TEXT, FOR_BOTH},
    {"columns", OPTION_TEXT_LIST, FOR_BOTH},
    {"delimiter", OPTION_TEXT, FOR_BOTH},

    {"start", OPTION_TEXT | OPTION_COUNT, FOR_SOURCE},
    {"stop", OPTION_TEXT | OPTION_COUNT, FOR_SOURCE},
    {"limit", OPTION_COUNT, FOR_SOURCE},

    {"command", OPTION_TEXT, FOR_SINK},
    {"key", OPTION_TEXT | OPTION_FUNCTION, FOR_SINK},
    {"value", OPTION_FUNCTION, FOR_SINK},
    {"ttl", OPTION_DURATION, FOR_SINK},
    {"max_length", OPTION_COUNT, FOR_SINK},
    {"formulas", OPTION_BOOLEAN, FOR_SINK},
    OUTBOX_OPTION,
    {},
};

static bool check(const options *given, option_role role, format kind, error *err) {
    redis_address trial;
    bool is_sound = redis_address_read(&trial, given, err);
    redis_address_free(&trial);
    if (!is_sound || role == FOR_CLIENT) return is_sound;
    return check_columns_apply(given, kind == FORMAT_AUTO ? FORMAT_JSON : kind, err) &&
           (role == FOR_SOURCE ? redis_check_source : redis_check_sink)(given, kind, err);
}

const connector_class REDIS_CONNECTOR = {
    .kind = "redis",
    .argument = "url",
    .options = OPTIONS,
    .check = check,
    .source = &REDIS_SOURCE,
    .sink = &REDIS_SINK,
    .client = &REDIS_CLIENT,
};
