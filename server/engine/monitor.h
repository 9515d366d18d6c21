// Shows a pipeline's progress on a terminal. Loop thread.
#pragma once

#include "engine/pipeline.h"

typedef struct monitor {
    pipeline *watched;
    uv_timer_t display;
    int64_t start_ms;
    int64_t sample_ms;
    uint64_t sample_events;
    bool on_terminal;
} monitor;

void monitor_start(monitor *self, pipeline *watched, uv_loop_t *loop);
// `self` must stay in place until the loop has run again.
void monitor_stop(monitor *self);
