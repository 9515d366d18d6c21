// One pipeline from its start to its end, as `neap run` has it.
#include "engine/monitor.h"
#include "engine/signals.h"

static void on_signal(void *context) {
    pipeline_leave(context);
}

static void on_change(void *context) {
    uv_stop(context);
}

static bool run_to_end(pipeline *running, run_totals *totals, error *err) {
    uv_loop_t *loop = running->home->loop;
    stop_signals signals;
    monitor watcher;
    signals_start(&signals, loop, on_signal, running);
    monitor_start(&watcher, running, loop);
    while (!running->is_over) uv_run(loop, UV_RUN_DEFAULT);
    monitor_stop(&watcher);
    signals_stop(&signals);
    *totals = (run_totals){running->home->tally.failures, running->interrupted};
    *err = running->failure;
    bool failed = running->failed;
    pipeline_close(running);
    uv_run(loop, UV_RUN_DEFAULT);
    return !failed;
}

typedef struct opening {
    pipeline_home *home;
    bool is_open;
    error failure;
} opening;

static void open_store(void *context) {
    opening *self = context;
    self->is_open = home_open_store(self->home, &self->failure);
}

// Side by side, since each takes a fifth of a short run.
static bool open_and_load(pipeline_home *home, edition *loaded, error *err) {
    opening data = {home};
    uv_thread_t opener;
    int status = uv_thread_create(&opener, open_store, &data);
    if (status != 0) return error_set(err, "cannot start a thread: %s", uv_strerror(status));
    bool is_loaded = edition_load_rest(loaded, err);
    uv_thread_join(&opener);
    if (!data.is_open) *err = data.failure;
    return is_loaded && data.is_open;
}

bool pipeline_run(edition *loaded, const run_settings *settings, run_totals *totals, error *err) {
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status != 0) return error_set(err, "cannot start the event loop: %s", uv_strerror(status));
    pipeline_home home = {loaded->script.name, settings, &loop, .on_change = on_change,
                          .context = &loop};
    pipeline *running =
        open_and_load(&home, loaded, err) ? pipeline_start(&home, loaded, err) : nullptr;
    bool finished = running != nullptr && run_to_end(running, totals, err);
    home_close(&home);
    uv_loop_close(&loop);
    return finished;
}
