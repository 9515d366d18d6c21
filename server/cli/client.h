// The commands' side of the admin API.
#pragma once

#include "cli/cli.h"
#include "codec/json_value.h"

typedef struct server_call {
    const char *method;
    const char *name;   // of a pipeline, or NULL for all
    const char *action; // the path's rest, such as "/pause", or NULL
    // Optional. The exit status that an answer deserves, if that is not always EXIT_DONE.
    exit_status (*judge)(json_value answer);
    buffer members; // of the body, each after a comma
} server_call;

// Prints an answer for people.
typedef void answer_printer(json_value answer);

// Sends the call, frees its members, and prints the answer or logs the refusal. With --json, the
// answer is printed as it came. A list reaches `print` as the member "items".
exit_status call_server(const arguments *given, server_call *call, answer_printer *print);

// The name and the description with which the server loads a script. The caller frees both.
bool describe_script(const arguments *given, const char *path, char **name, buffer *members,
                     error *err);
