// SIGINT and SIGTERM ask for a stop. A second SIGINT, or 30 s without an end, ends the process.
#pragma once

#include <uv.h>

typedef struct stop_signals {
    uv_signal_t interrupt;
    uv_signal_t terminate;
    uv_timer_t deadline;
    void (*stop)(void *context); // called once
    void *context;
} stop_signals;

void signals_start(stop_signals *self, uv_loop_t *loop, void (*stop)(void *), void *context);
// `self` must stay in place until the loop has run again.
void signals_stop(stop_signals *self);
