// A source that gives {"n":, "time":} at once and then after each interval. Ticks that the pipeline
// was too busy to take are not made up for.
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "connectors/connector.h"

typedef struct tick_source {
    connector_host *host;
    uv_timer_t timer;
    atomic_bool due;
    uint64_t count; // over all runs
    double left;    // in this run
} tick_source;

static void on_timer(uv_timer_t *timer) {
    tick_source *self = timer->data;
    self->due = true;
    self->host->wake(self->host);
}

static void *tick_open(connector_host *host, error *err) {
    (void)err;
    tick_source *self = memory_zeroed(1, sizeof *self);
    const char *saved = notes_get(&host->saved, "count");
    uint64_t interval_ms = (uint64_t)option_number(host->options, "interval", 0);
    self->host = host;
    self->due = true;
    self->count = saved != nullptr ? strtoull(saved, nullptr, 10) : 0;
    // Its present end is the tick that is due now.
    self->left = option_number(host->options, "limit", host->follow ? 0x1p62 : 1);
    uv_timer_init(host->loop, &self->timer);
    self->timer.data = self;
    uv_update_time(host->loop);
    uv_timer_start(&self->timer, on_timer, interval_ms, interval_ms);
    return self;
}

static read_result tick_read(void *source, batch *out, error *err) {
    tick_source *self = source;
    (void)err;
    if (self->left == 0) return READ_END;
    if (!atomic_exchange(&self->due, false)) return READ_WAIT;
    self->left--;
    self->count++;
    buffer_printf(&out->data, "%" PRIu64, self->count);
    notes_set(&out->position, "count", out->data.data, out->data.length);
    out->data.length = 0;
    buffer_printf(&out->data, "{\"n\":%" PRIu64 ",\"time\":%" PRId64 "}", self->count,
                  clock_wall_ms());
    out->format = self->host->format != FORMAT_AUTO ? self->host->format : FORMAT_JSONL;
    batch_add(out, 0, out->data.length, self->count - 1, 0);
    return READ_BATCH;
}

static void on_closed(uv_handle_t *timer) {
    free(timer->data);
}

static void tick_close(void *source) {
    uv_close((uv_handle_t *)&((tick_source *)source)->timer, on_closed);
}

static bool tick_check(const options *given, option_role role, format kind, error *err) {
    (void)role;
    if (format_has_columns(kind))
        return error_set(err, "a tick is JSON, not %s", format_name(kind));
    return option_number(given, "interval", 0) >= 1 ||
           error_set(err, "the interval must be at least \"1ms\"");
}

static const source_class SOURCE = {.open = tick_open, .read = tick_read, .close = tick_close};

const connector_class TICK_CONNECTOR = {
    .kind = "tick",
    .argument = "interval",
    .options =
        (const option_spec[]){
            {"interval", OPTION_DURATION, FOR_SOURCE}, {"limit", OPTION_COUNT, FOR_SOURCE}, {}},
    .check = tick_check,
    .source = &SOURCE,
};
