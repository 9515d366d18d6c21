// The admin API, and its read-only part for monitoring. The handlers' context is the supervisor.
#pragma once

#include "admin/refusal.h"
#include "admin/supervisor.h"
#include "codec/json_value.h"

void admin_on_head(void *context, http_request *request);
void admin_on_request(void *context, http_request *request);
void monitoring_on_head(void *context, http_request *request);
void monitoring_on_request(void *context, http_request *request);

enum { MAX_PATH_PARTS = 3 };

// A request that has found its route.
typedef struct api_call {
    supervisor *owner;
    http_request *request;
    buffer parts[MAX_PATH_PARTS]; // of the path, where the route has wildcards; decoded
    const char *name;             // the first of them, or NULL
    json_document options_text;
    json_value options; // the query's parameters as strings, then the members of the body
    buffer body;        // if the route takes it as it is
    refusal why;
} api_call;

void api_call_free(api_call *self);

// A handler returns false to refuse with `why`. Otherwise it takes over the call, and answers now
// or later.
typedef bool api_handler(api_call *call);

// options.c

typedef enum api_body { BODY_OPTIONS, BODY_OPTIONS_OR_SCRIPT, BODY_DATA } api_body;

// `allowed` has a space on either side of each name.
bool api_read_options(api_call *self, api_body body, const char *allowed);
// Each leaves `out` as it is if the option is absent.
bool api_flag(api_call *self, const char *name, bool *out);
bool api_text(api_call *self, const char *name, buffer *out);
bool api_count(api_call *self, const char *name, uint64_t *out);

// api_changes.c
api_handler api_load, api_rollback, api_pause, api_resume, api_reset, api_remove, api_replay;
// api_status.c
api_handler api_status, api_health, api_metrics;
// api_data.c
api_handler api_rows, api_row, api_dead_list, api_dead_drop, api_backup;
// api_queues.c
api_handler api_queue_list, api_queue_put, api_queue_read, api_queue_trace, api_queue_trim;
