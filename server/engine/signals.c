#include "engine/signals.h"

#include <unistd.h>

#include "base/log.h"

enum { STOP_DEADLINE_MS = 30000 };

// Leaving without a checkpoint is as safe as a crash.
static void give_up(const char *reason) {
    log_printf(LOG_ERROR, "%s; leaving without a last checkpoint", reason);
    _exit(1);
}

static void on_deadline(uv_timer_t *timer) {
    (void)timer;
    give_up("a step or a sink was still busy 30 s after the signal");
}

static void on_signal(uv_signal_t *handle, int number) {
    stop_signals *self = handle->data;
    if (uv_is_active((uv_handle_t *)&self->deadline)) {
        if (number == SIGINT) give_up("interrupted again");
        return;
    }
    uv_timer_start(&self->deadline, on_deadline, STOP_DEADLINE_MS, 0);
    self->stop(self->context);
}

void signals_start(stop_signals *self, uv_loop_t *loop, void (*stop)(void *), void *context) {
    *self = (stop_signals){.stop = stop, .context = context};
    uv_signal_init(loop, &self->interrupt);
    uv_signal_init(loop, &self->terminate);
    uv_timer_init(loop, &self->deadline);
    self->interrupt.data = self->terminate.data = self;
    uv_signal_start(&self->interrupt, on_signal, SIGINT);
    uv_signal_start(&self->terminate, on_signal, SIGTERM);
}

void signals_stop(stop_signals *self) {
    uv_close((uv_handle_t *)&self->interrupt, nullptr);
    uv_close((uv_handle_t *)&self->terminate, nullptr);
    uv_close((uv_handle_t *)&self->deadline, nullptr);
    // The work is committed, so a signal from here on must not turn the exit into a failure.
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
}
