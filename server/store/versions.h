// The scripts that a server has accepted. A pipeline's row in `pipelines` names its current
// `version`, and says whether it is `paused`.
#pragma once

#include <stdint.h>

#include "store/store.h"

// A script with all that it takes to load it again. It owns its members, and starts zeroed.
typedef struct script_version {
    int64_t number;  // from 1; 0 until it is given one
    int64_t parent;  // the one that it replaced, or 0
    char *path;      // as it was typed
    char *directory; // against which relative paths resolve; NULL: the process's own
    buffer text;
    notes modules;    // their texts, by path
    notes parameters; // from --set
    notes uses;       // the stores and positions that it keeps up
    bool is_sealed; // its text, modules and parameters hold a credential, and are stored encrypted
    bool lacks_key; // so they could not be read, and are empty
} script_version;

void script_version_free(script_version *self);

// Both are 0 if there is none.
bool store_version_numbers(store *self, const char *pipeline, int64_t *current, int64_t *highest,
                           error *err);
bool store_get_version(store *self, const char *pipeline, int64_t number, script_version *out,
                       error *err);
// In a transaction. Adds the version if it is new, and makes it the current one.
bool store_put_version(store *self, const char *pipeline, const script_version *version,
                       error *err);
