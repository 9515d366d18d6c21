// Runs one pipeline in this process, from the opening of its connectors to its last checkpoint.
#pragma once

#include "engine/edition.h"
#include "engine/replay.h"

typedef struct run_settings {
    const char *data_directory; // NULL: nothing is kept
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

// The edition has its first program.
bool pipeline_run(edition *loaded, const run_settings *settings, run_totals *totals, error *err);

// As a server's child: runs what the requests on this socket say (see control.h). Returns whether
// all went well; the server has then been told of any failure.
bool pipeline_serve(const char *name, const char *data_directory, unsigned workers, int socket);
