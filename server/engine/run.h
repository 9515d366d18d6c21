// Runs one pipeline in this process, from the opening of its connectors to its last checkpoint.
#pragma once

#include "engine/program.h"
#include "engine/replay.h"

typedef struct run_settings {
    const char *data_directory; // NULL: nothing is kept
    unsigned workers;           // 0: as the script says
    bool follow;
    bool final;
    replay_listener *on_replayed; // unless NULL, the run starts with a replay
    void *replay_context;
    bool force;
    bool is_served; // `neap serve` started this process, and holds the listening sockets
} run_settings;

typedef struct run_totals {
    uint64_t dead_letters;
    bool interrupted; // by a signal
} run_totals;

// `first` is `source` as already loaded; the first worker borrows it.
bool pipeline_run(script *source, program *first, const run_settings *settings, run_totals *totals,
                  error *err);
