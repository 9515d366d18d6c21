// What the commands know of the server.
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"
#include "http/address.h"

#define ADMIN_SOCKET "admin.sock"

// A script to load. `name` has passed check_pipeline_name.
typedef struct given_script {
    char *name;
    buffer members; // of the description that `PUT /v1/pipelines/NAME` takes, each after a comma
} given_script;

typedef struct serve_settings {
    const char *directory;
    const http_address *monitoring; // or NULL
    const given_script *scripts;
    size_t script_count;
    int max_backoff_ms;
    // For the pipelines' processes:
    unsigned workers; // 0: as each script says
    const char *log_format;
    bool verbose;
} serve_settings;

typedef enum serve_result { SERVE_STOPPED, SERVE_FAILED, SERVE_BAD_SCRIPT } serve_result;

// Runs until a signal. It logs why it fails.
serve_result serve(const serve_settings *settings);

// Names stand in URLs, labels and logs as they are.
bool check_pipeline_name(const char *name, size_t length, error *err);
