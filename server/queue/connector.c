// neap.queue: its options, and what can be refused at load.
#include "queue/connector.h"

#include "queue/queue.h"

static const option_spec OPTIONS[] = {
    {"queue", OPTION_TEXT, FOR_SOURCE},
    {"start", OPTION_TEXT, FOR_SOURCE},
    {"stop", OPTION_TEXT, FOR_SOURCE},
    {"limit", OPTION_COUNT, FOR_SOURCE},
    {"queue", OPTION_TEXT | OPTION_FUNCTION, FOR_SINK},
    {"default", OPTION_TEXT, FOR_SINK},
    {"retention", OPTION_DURATION, FOR_SINK},
    {"columns", OPTION_TEXT_LIST, FOR_SINK},
    {"formulas", OPTION_BOOLEAN, FOR_SINK},
    {},
};

bool queue_require_store(const connector_host *host, error *err) {
    return host->store != nullptr ||
           error_set(err, "a queue lives in a data directory; name one with --data DIR");
}

static bool check_name(const options *given, const char *name, error *err) {
    const option *queue = option_next(given, name, nullptr);
    return queue == nullptr || queue->text == nullptr ||
           queue_check_name(queue->text, queue->length, err);
}

static bool check_place(const options *given, const char *name, error *err) {
    return queue_place(option_text(given, name, "latest"), 1, true, &(uint64_t){}, err) ||
           error_wrap(err, "`%s`", name);
}

static bool check(const options *given, option_role role, format kind, error *err) {
    (void)role;
    if (option_text(given, "default", nullptr) != nullptr &&
        option_text(given, "queue", nullptr) != nullptr) {
        return error_set(err, "`default` is for a queue that a function chooses");
    }
    if (option_next(given, "columns", nullptr) != nullptr && !format_has_columns(kind)) {
        return error_set(err, "`columns` needs format = \"csv\" or \"tsv\"");
    }
    return check_name(given, "queue", err) && check_name(given, "default", err) &&
           check_place(given, "start", err) && check_place(given, "stop", err);
}

const connector_class QUEUE_CONNECTOR = {
    .kind = "queue",
    .argument = "queue",
    .options = OPTIONS,
    .check = check,
    .source = &QUEUE_SOURCE,
    .sink = &QUEUE_SINK,
};
