// neap.sink and :processor: their options, and their life as a publisher.
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "connectors/parsing.h"
#include "custom/sink_parts.h"

enum { DEFAULT_BATCH_EVENTS = 1000, MOST_BATCH_EVENTS = 1000000, MOST_EAGER = 16 };
enum { WRITE_GRACE_MS = 2000, WINDOW_GRACE_MS = 10000 };

static void alert(void *owner) {
    lending_nudge(((custom_sink *)owner)->host);
}

static const crew_terms TERMS = {"sink", sizeof(sink_runner), sink_runner_clear, alert};

// From a quarter of the window to all of it.
static int64_t shortened(int64_t window_ms) {
    uint32_t random = 0;
    uv_random(nullptr, nullptr, &random, sizeof random, 0, nullptr);
    return window_ms - (int64_t)((double)window_ms * 0.75 * random / UINT32_MAX);
}

static void *open_sink(publisher_host *host, error *err) {
    (void)err;
    const options *given = host->connector->options;
    custom_sink *self = memory_zeroed(1, sizeof *self);
    *self = (custom_sink){
        .host = host,
        .crew = crew_new(&TERMS, self, host->connector),
        .batch_events = (uint64_t)option_number(given, "count", DEFAULT_BATCH_EVENTS),
        .window_ms = (int64_t)option_number(given, "window", 0),
        .eager = (size_t)option_number(given, "eager", 0),
        .grace_ms =
            option_next(given, "write", nullptr) != nullptr ? WRITE_GRACE_MS : WINDOW_GRACE_MS,
        .call_events = UINT64_MAX,
    };
    self->window_end_ms = clock_steady_ms() + shortened(self->window_ms);
    return self;
}

static void take_script(void *publisher, const script *next) {
    custom_sink *self = publisher;
    pthread_mutex_lock(&self->crew->lock);
    crew_take_script(self->crew, next);
    custom_sink_close_call(self);
    self->call_events = UINT64_MAX;
    self->wants_call = true;
    self->retry = (backoff){};
    alert(self);
    pthread_mutex_unlock(&self->crew->lock);
}

static void close_sink(void *publisher) {
    custom_sink *self = publisher;
    crew_close(self->crew);
    batch_list_clear(&self->ready);
    free(self->ledger.spans);
    free(self);
}

static const publisher_class PUBLISHER = {
    .open = open_sink, .manage = custom_sink_manage, .close = close_sink};

static const sink_class SINK = {
    .guarantee = "at least once", .wants_envelopes = true, .publisher = &PUBLISHER};

static bool check_batches(const options *given, option_role role, format kind, error *err) {
    (void)role;
    double count = option_number(given, "count", 1);
    if (count < 1 || count > MOST_BATCH_EVENTS)
        return error_set(err, "`count` must be from 1 to %d", MOST_BATCH_EVENTS);
    return check_columns_apply(given, kind, err);
}

static bool check_sink(const options *given, option_role role, format kind, error *err) {
    return (option_next(given, "write", nullptr) != nullptr ||
            error_set(err, "it needs `write`, a function that takes a list of events")) &&
           check_batches(given, role, kind, err);
}

static bool check_processor(const options *given, option_role role, format kind, error *err) {
    double window_ms = option_number(given, "window", -1);
    double eager = option_number(given, "eager", 0);
    if (window_ms == 0) return error_set(err, "`window` must be at least \"1ms\"");
    if (eager > 0 && window_ms < 0) return error_set(err, "`eager` needs a `window`");
    if (eager > MOST_EAGER) return error_set(err, "`eager` can be %d at most", MOST_EAGER);
    return check_batches(given, role, kind, err);
}

// clang-format off
#define BATCH_OPTIONS                        \
    {"count", OPTION_COUNT, FOR_SINK},       \
    {"columns", OPTION_TEXT_LIST, FOR_SINK}, \
    {"delimiter", OPTION_TEXT, FOR_SINK},    \
    {"formulas", OPTION_BOOLEAN, FOR_SINK},  \
    OUTBOX_OPTION
// clang-format on

const connector_class CUSTOM_SINK_CONNECTOR = {
    .kind = "sink",
    .options = (const option_spec[]){{"write", OPTION_FUNCTION, FOR_SINK}, BATCH_OPTIONS, {}},
    .check = check_sink,
    .take_script = take_script,
    .sink = &SINK,
};

const connector_class PROCESSOR_CONNECTOR = {
    .kind = "processor",
    .argument = "f",
    .options = (const option_spec[]){{"f", OPTION_FUNCTION, FOR_SINK},
                                     {"window", OPTION_DURATION, FOR_SINK},
                                     {"eager", OPTION_COUNT, FOR_SINK},
                                     BATCH_OPTIONS,
                                     {}},
    .check = check_processor,
    .take_script = take_script,
    .is_step = true,
    .sink = &SINK,
};
