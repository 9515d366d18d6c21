// neap.kafka: its options, and what can be refused at load.
#include "connectors/kafka/client.h"
#include "connectors/kafka/sink.h"
#include "connectors/kafka/source.h"
#include "connectors/publisher.h"

static const option_spec OPTIONS[] = {
    {"brokers", OPTION_TEXT | OPTION_TEXT_LIST, FOR_BOTH},
    {"config.*", OPTION_TEXT, FOR_BOTH},
    {"columns", OPTION_TEXT_LIST, FOR_BOTH},
    {"delimiter", OPTION_TEXT, FOR_BOTH},

    {"topic", OPTION_TEXT | OPTION_TEXT_LIST, FOR_SOURCE},
    {"group", OPTION_TEXT, FOR_SOURCE},
    {"key_format", OPTION_TEXT, FOR_SOURCE},
    {"start", OPTION_TEXT | OPTION_COUNT, FOR_SOURCE},
    {"stop", OPTION_TEXT | OPTION_COUNT, FOR_SOURCE},
    {"limit", OPTION_COUNT, FOR_SOURCE},

    {"topic", OPTION_TEXT | OPTION_FUNCTION, FOR_SINK},
    {"key", OPTION_FUNCTION, FOR_SINK},
    {"headers", OPTION_FUNCTION, FOR_SINK},
    {"formulas", OPTION_BOOLEAN, FOR_SINK},
    {"id_prefix", OPTION_TEXT, FOR_SINK},
    OUTBOX_OPTION,
    {},
};

static bool check_sink(const options *given, error *err) {
    const option *topic = option_next(given, "topic", nullptr);
    return topic->text == nullptr || kafka_check_topic(topic->text, topic->length, err);
}

static bool check(const options *given, option_role role, format kind, error *err) {
    if (!format_has_columns(kind) && (option_next(given, "columns", nullptr) != nullptr ||
                                      option_next(given, "delimiter", nullptr) != nullptr)) {
        return error_set(err, "`columns` and `delimiter` need format = \"csv\" or \"tsv\"");
    }
    return kafka_check_settings(given, err) &&
           (role == FOR_SOURCE ? kafka_check_source(given, kind, err) : check_sink(given, err));
}

const connector_class KAFKA_CONNECTOR = {
    .kind = "kafka",
    .argument = "topic",
    .options = OPTIONS,
    .check = check,
    .sink = &KAFKA_SINK,
    .source = &KAFKA_SOURCE,
};
