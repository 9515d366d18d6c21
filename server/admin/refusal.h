// Why the admin API did not do what was asked.
#pragma once

#include "base/error.h"
#include "http/server.h"

#define JSON_TYPE "application/json"
#define JSON_LINES_TYPE "application/x-ndjson"

typedef enum refusal_kind {
    REFUSAL_FAILED, // first, so that it is what a plain error means
    REFUSAL_USAGE,
    REFUSAL_UNKNOWN,
    REFUSAL_METHOD,
    REFUSAL_REFUSED,
    REFUSAL_SCRIPT,
    REFUSAL_STOPPING,
} refusal_kind;

typedef struct refusal {
    refusal_kind kind;
    error cause;
} refusal;

// Like error_set.
#define REFUSE(self, why, ...) ((self)->kind = (why), error_set(&(self)->cause, __VA_ARGS__))

// REFUSAL_FAILED for a name that is not known.
refusal_kind refusal_kind_named(const char *name);
bool refuse_unknown_pipeline(refusal *self, const char *name);
// Answers {"error":..., "kind":...} with the kind's status.
void answer_refusal(http_request *request, const refusal *why);
// Answers 200, and frees the text.
void answer_json(http_request *request, buffer *text);
