// neap serve.
#include "admin/serve.h"

#include <stdlib.h>

#include "admin/log_format.h"
#include "base/memory.h"
#include "cli/client.h"

enum { DEFAULT_MAX_BACKOFF_MS = 5000 };

static bool describe_all(const arguments *given, given_script *scripts, error *err) {
    if (given->setting_count > 0 && given->word_count == 0) {
        return error_set(err, "--set goes with a script; stored ones keep their parameters");
    }
    for (size_t i = 0; i < given->word_count; i++) {
        given_script *one = &scripts[i];
        if (!describe_script(given, given->words[i], &one->name, &one->members, err)) return false;
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(scripts[earlier].name, one->name) != 0) continue;
            return error_set(err, "%s and %s would both be the pipeline \"%s\"",
                             given->words[earlier], given->words[i], one->name);
        }
    }
    return true;
}

exit_status command_serve(const arguments *given) {
    static const exit_status STATUSES[] = {
        [SERVE_STOPPED] = EXIT_DONE, [SERVE_FAILED] = EXIT_FAILED, [SERVE_BAD_SCRIPT] = EXIT_USAGE};
    given_script *scripts = memory_zeroed(given->word_count, sizeof *scripts);
    http_address address;
    serve_settings settings = {
        .directory = data_directory_of(given),
        .monitoring = given->http != nullptr ? &address : nullptr,
        .scripts = scripts,
        .script_count = given->word_count,
        .max_backoff_ms =
            given->max_backoff_ms > 0 ? given->max_backoff_ms : DEFAULT_MAX_BACKOFF_MS,
        .workers = given->workers,
        .log_format = given->log_format != nullptr ? given->log_format : "text",
        .verbose = (given->given & FLAG_VERBOSE) != 0,
    };
    error err;
    bool is_valid = (given->http == nullptr ||
                     http_address_parse(&address, given->http, strlen(given->http), &err) ||
                     error_wrap(&err, "--http")) &&
                    describe_all(given, scripts, &err);
    if (is_valid) log_set_layout(log_format_named(settings.log_format), nullptr);
    exit_status status = is_valid ? STATUSES[serve(&settings)] : report(&err, EXIT_USAGE);
    for (size_t i = 0; i < given->word_count; i++) {
        free(scripts[i].name);
        buffer_free(&scripts[i].members);
    }
    free(scripts);
    return status;
}
