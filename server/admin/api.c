// The routes.
#include "admin/api.h"

#include <stdlib.h>

#include "base/memory.h"

// A script may have 64 MiB, which grow when they are written as JSON.
enum { MAX_ADMIN_BODY = 128 * 1024 * 1024 };

typedef struct route {
    const char *method;
    const char *pattern; // "*" stands for one part of the path, and "**" for all the rest
    api_handler *handle;
    const char *options;
    api_body body;
} route;

#define PIPELINES "/v1/pipelines/"
#define PIPELINE PIPELINES "*"

static const route MONITORING_ROUTES[] = {
    {"GET", "/metrics", api_metrics, nullptr},
    {"GET", "/healthz", api_health, nullptr},
    {},
};

static const route ADMIN_ROUTES[] = {
    {"GET", "/metrics", api_metrics, nullptr},
    {"GET", "/healthz", api_health, nullptr},
    {"GET", "/v1/pipelines", api_status, ""},
    {"GET", PIPELINE, api_status, ""},
    {"PUT", PIPELINE, api_load, " path directory text set force ", BODY_OPTIONS_OR_SCRIPT},
    {"DELETE", PIPELINE, api_remove, " purge "},
    {"POST", PIPELINE "/rollback", api_rollback, " force "},
    {"POST", PIPELINE "/pause", api_pause, ""},
    {"POST", PIPELINE "/resume", api_resume, ""},
    {"POST", PIPELINE "/reset", api_reset, " to source clear_state "},
    {"GET", PIPELINE "/stores/*", api_rows, ""},
    {"GET", PIPELINE "/stores/*/**", api_row, ""},
    {"GET", PIPELINE "/dead", api_dead_list, ""},
    {"DELETE", PIPELINE "/dead", api_dead_drop, ""},
    {"DELETE", PIPELINE "/dead/*", api_dead_drop, ""},
    {"POST", PIPELINE "/dead/replay", api_replay, " force "},
    {"GET", "/v1/queues", api_queue_list, ""},
    {"GET", "/v1/queues/*", api_queue_read, " start stop limit "},
    {"POST", "/v1/queues/*", api_queue_put, "", BODY_DATA},
    {"POST", "/v1/queues/*/trim", api_queue_trim, " before force "},
    {"GET", "/v1/queues/*/trace/**", api_queue_trace, " limit "},
    {"POST", "/v1/backup", api_backup, " path "},
    {},
};

void api_call_free(api_call *self) {
    for (size_t i = 0; i < MAX_PATH_PARTS; i++) buffer_free(&self->parts[i]);
    json_document_free(&self->options_text);
    buffer_free(&self->body);
    free(self);
}

// Fills `parts`, unless that is NULL.
static bool matches(const char *pattern, const char *path, buffer *parts) {
    for (; *pattern != '\0'; pattern++) {
        if (*pattern != '*') {
            if (*pattern != *path++) return false;
            continue;
        }
        bool takes_rest = pattern[1] == '*';
        size_t length = takes_rest ? strlen(path) : strcspn(path, "/");
        if (length == 0 && !takes_rest) return false;
        if (parts != nullptr) http_unescape(parts++, path, length);
        pattern += takes_rest;
        path += length;
    }
    return *path == '\0';
}

static bool check_parts(api_call *call, const route *chosen) {
    const buffer *name = &call->parts[0];
    call->why.kind = REFUSAL_USAGE;
    if (name->length > 0) call->name = buffer_text(&call->parts[0]);
    if (strncmp(chosen->pattern, PIPELINES, strlen(PIPELINES)) == 0 &&
        !check_pipeline_name(name->data, name->length, &call->why.cause)) {
        return false;
    }
    // Only a key, which comes third, may hold any byte.
    for (buffer *one = call->parts; one < call->parts + 2; one++) {
        if (strlen(buffer_text(one)) != one->length) {
            return error_set(&call->why.cause, "a name cannot hold a zero byte");
        }
    }
    return true;
}

static void dispatch(supervisor *owner, http_request *request, const route *routes) {
    api_call *call = memory_zeroed(1, sizeof *call);
    *call = (api_call){.owner = owner, .request = request};
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    const route *chosen = nullptr;
    buffer allowed = {};
    for (const route *one = routes; one->method != nullptr; one++) {
        if (!matches(one->pattern, request->path, nullptr)) continue;
        buffer_printf(&allowed, "%s%s", allowed.length > 0 ? ", " : "", one->method);
        if (strcmp(one->method, method) == 0) chosen = one;
    }
    bool is_taken = false;
    if (chosen != nullptr) {
        matches(chosen->pattern, request->path, call->parts);
        is_taken = check_parts(call, chosen) &&
                   api_read_options(call, chosen->body, chosen->options) && chosen->handle(call);
    } else if (allowed.length > 0) {
        http_add_header(request, "Allow", buffer_text(&allowed));
        REFUSE(&call->why, REFUSAL_METHOD, "this path takes %s", allowed.data);
    } else {
        REFUSE(&call->why, REFUSAL_UNKNOWN, "there is no such path; try %s",
               routes == ADMIN_ROUTES ? "/v1/pipelines" : "/metrics or /healthz");
    }
    if (!is_taken) {
        answer_refusal(request, &call->why);
        api_call_free(call);
    }
    buffer_free(&allowed);
}

void admin_on_head(void *context, http_request *request) {
    (void)context;
    request->max_body = MAX_ADMIN_BODY;
}

void admin_on_request(void *context, http_request *request) {
    dispatch(context, request, ADMIN_ROUTES);
}

// No route here takes a body.
void monitoring_on_head(void *context, http_request *request) {
    (void)context;
    request->max_body = 1024;
}

void monitoring_on_request(void *context, http_request *request) {
    dispatch(context, request, MONITORING_ROUTES);
}
