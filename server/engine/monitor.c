#include "engine/monitor.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

enum { DISPLAY_INTERVAL_MS = 250 };

static void append_amount(buffer *out, double amount) {
    if (amount < 1e4) {
        buffer_printf(out, "%.0f", amount);
    } else {
        buffer_printf(out, amount < 1e6 ? "%.1fk" : "%.2fM", amount / (amount < 1e6 ? 1e3 : 1e6));
    }
}

static void append_counts(buffer *out, const pipeline *watched) {
    append_amount(out, (double)watched->home->tally.events_in);
    buffer_append_text(out, " in, ");
    append_amount(out, (double)watched->home->tally.events_out);
    buffer_append_text(out, " out, ");
    if (watched->home->tally.failures > 0)
        buffer_printf(out, "%" PRIu64 " dead, ", watched->home->tally.failures);
}

static void append_share_read(buffer *out, const pipeline *watched) {
    double all_done = 0;
    double all = 0;
    for (size_t i = 0; i < watched->plan->source_count; i++) {
        const port *source = &watched->sources[i];
        const source_class *class = source->endpoint->connector->source;
        uint64_t done = 0;
        uint64_t total = 0;
        if (class->progress != nullptr) class->progress(source->connector, &done, &total);
        all_done += (double)done;
        all += (double)total;
    }
    if (all_done < all) buffer_printf(out, "%2.0f%%  ", 100 * all_done / all - 0.5);
}

static void on_display(uv_timer_t *timer) {
    monitor *self = timer->data;
    int64_t now_ms = clock_steady_ms();
    uint64_t events = self->watched->home->tally.events_in;
    buffer line = {};
    append_share_read(&line, self->watched);
    append_counts(&line, self->watched);
    append_amount(&line, (double)(events - self->sample_events) * 1000 /
                             (double)(now_ms - self->sample_ms + 1));
    buffer_append_text(&line, " a second");
    log_status(buffer_text(&line));
    buffer_free(&line);
    self->sample_ms = now_ms;
    self->sample_events = events;
}

// A status line would get in the way of events that are typed or printed on the terminal.
static bool shares_terminal(const endpoint *endpoints, size_t count, const char *kind, int file) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(endpoints[i].connector->kind, kind) == 0 && isatty(file)) return true;
    }
    return false;
}

void monitor_start(monitor *self, pipeline *watched, uv_loop_t *loop) {
    const plan *planned = watched->plan;
    *self = (monitor){.watched = watched, .start_ms = clock_steady_ms()};
    self->sample_ms = self->start_ms;
    self->on_terminal =
        isatty(STDERR_FILENO) &&
        !shares_terminal(planned->sources, planned->source_count, "stdin", STDIN_FILENO) &&
        !shares_terminal(planned->sinks, planned->sink_count, "stdout", STDOUT_FILENO);
    uv_timer_init(loop, &self->display);
    self->display.data = self;
    if (self->on_terminal) {
        uv_timer_start(&self->display, on_display, DISPLAY_INTERVAL_MS, DISPLAY_INTERVAL_MS);
    }
}

void monitor_stop(monitor *self) {
    uv_close((uv_handle_t *)&self->display, nullptr);
    if (!self->on_terminal) return;
    buffer line = {};
    append_counts(&line, self->watched);
    log_printf(LOG_INFO, "%s%.2f s", buffer_text(&line),
               (double)(clock_steady_ms() - self->start_ms) / 1000);
    buffer_free(&line);
}
