// The commands that load a script: run and check.
#include "engine/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "admin/log_format.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/secret.h"
#include "cli/cli.h"
#include "lib/metrics.h"

typedef exit_status edition_action(const arguments *given, edition *loaded);

static exit_status with_edition(const arguments *given, edition_action *act) {
    edition loaded = {.script.version.path = text_copy(given->words[0])};
    for (size_t i = 0; i < given->setting_count; i++)
        script_add_parameter(&loaded.script, given->settings[i]);
    error err;
    bool is_loaded =
        script_read(&loaded.script, &err) && edition_load_first(&loaded, given->workers, &err);
    exit_status status = is_loaded ? act(given, &loaded) : report(&err, EXIT_USAGE);
    edition_free(&loaded);
    return status;
}

static bool has_endless_source(const plan *planned) {
    for (size_t i = 0; i < planned->source_count; i++) {
        if (planned->sources[i].connector->source->is_endless) return true;
    }
    return false;
}

static void on_replayed(void *any_kept, const replay_result *result) {
    log_printf(LOG_INFO, "replayed %" PRIu64 " dead letter%s, of which %" PRIu64 " failed again%s",
               result->replayed, result->replayed == 1 ? "" : "s", result->failed_again,
               result->is_complete ? "" : "; the run stopped before the rest");
    for (size_t i = 0; i < result->reason_count; i++) {
        error text;
        kept_letters_describe(&result->reasons[i], &text);
        log_printf(LOG_WARN, "%s", text.message);
    }
    *(bool *)any_kept = result->kept > 0;
}

static exit_status run(const arguments *given, edition *loaded) {
    bool any_kept = false;
    run_settings settings = {
        .data_directory = given->data_directory,
        .follow = (given->given & FLAG_FOLLOW) != 0 || has_endless_source(loaded->plan),
        .final = (given->given & FLAG_FINAL) != 0,
        .on_replayed = (given->given & FLAG_REPLAY) != 0 ? on_replayed : nullptr,
        .replay_context = &any_kept,
        .force = (given->given & FLAG_FORCE) != 0,
    };
    run_totals totals;
    error err;
    bool finished = pipeline_run(loaded, &settings, &totals, &err);
    metrics_log_summary();
    if (!finished) return report(&err, EXIT_FAILED);
    if (totals.dead_letters == 0)
        return any_kept && !totals.interrupted ? EXIT_DEAD_LETTERS : EXIT_DONE;
    const char *noun = totals.dead_letters == 1 ? "dead letter" : "dead letters";
    if (settings.data_directory != nullptr) {
        log_printf(LOG_WARN, "%" PRIu64 " %s; see: neap dead list %s --data %s",
                   totals.dead_letters, noun, loaded->script.name, settings.data_directory);
    } else {
        log_printf(LOG_WARN, "%" PRIu64 " %s, printed above; --data DIR would keep them",
                   totals.dead_letters, noun);
    }
    return totals.interrupted ? EXIT_DONE : EXIT_DEAD_LETTERS;
}

static exit_status describe(const arguments *given, edition *loaded) {
    (void)given;
    const plan *planned = loaded->plan;
    buffer text = {};
    buffer shown = {};
    buffer_printf(&text, "pipeline %s\n\n%s", loaded->script.name, planned->graph);
    if (planned->sink_count > 0) buffer_append_text(&text, "\nAfter a crash, with --data:\n");
    for (const endpoint *sink = planned->sinks; sink < planned->sinks + planned->sink_count;
         sink++) {
        buffer_printf(&text, "  %s: %s\n", sink->name, sink->connector->sink->guarantee);
    }
    secret_redact(&shown, text.data, text.length);
    fputs(buffer_text(&shown), stdout);
    buffer_free(&text);
    buffer_free(&shown);
    return EXIT_DONE;
}

exit_status command_run(const arguments *given) {
    error err;
    if ((given->given & FLAG_REPLAY) && given->data_directory == nullptr) {
        error_set(&err, "--replay needs --data, since that is where dead letters are kept");
    } else if ((given->given & FLAG_FORCE) && !(given->given & FLAG_REPLAY)) {
        error_set(&err, "--force goes with --replay");
    } else {
        return with_edition(given, run);
    }
    return report(&err, EXIT_USAGE);
}

exit_status command_check(const arguments *given) {
    return with_edition(given, describe);
}

exit_status command_pipeline(const arguments *given) {
    enum { CONTROL_SOCKET = 3 };
    const char *directory = given->data_directory;
    if (directory == nullptr || *directory != '/' || isfdtype(CONTROL_SOCKET, S_IFSOCK) != 1) {
        log_printf(LOG_ERROR, "only `neap serve` can start this command");
        return EXIT_USAGE;
    }
    if (given->log_format != nullptr)
        log_set_layout(log_format_named(given->log_format), given->words[0]);
    return pipeline_serve(given->words[0], directory, given->workers, CONTROL_SOCKET) ? EXIT_DONE
                                                                                      : EXIT_FAILED;
}
