// Moves the positions of a pipeline that is not running, so that it reads again or skips ahead.
#pragma once

#include "engine/edition.h"
#include "store/store.h"

typedef struct reset_request {
    int64_t to_ms;      // or RESET_EARLIEST or RESET_LATEST
    const char *source; // NULL for all
    bool clear_state;
} reset_request;

// Takes "earliest", "latest", an RFC 3339 time or epoch milliseconds.
bool reset_parse_target(const char *text, int64_t *to_ms, error *err);
// All of it is committed, or nothing. The caller has claimed the pipeline, and is in the script's
// directory. `*is_refused` tells a request that cannot be met from a failure.
bool pipeline_reset(store *data, const char *name, edition *loaded, const reset_request *request,
                    bool *is_refused, error *err);
