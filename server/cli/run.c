// The commands that load a script: run and check.
#include "engine/run.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/secret.h"
#include "cli/cli.h"
#include "lib/metrics.h"

typedef exit_status program_action(const arguments *given, script *source, program *loaded);

static exit_status with_program(const arguments *given, program_action *act) {
    script source = {.version.path = text_copy(given->words[0])};
    for (size_t i = 0; i < given->setting_count; i++)
        script_add_parameter(&source, given->settings[i]);
    error err;
    program *loaded = script_read(&source, &err) ? program_load(&source, &err) : NULL;
    exit_status status = loaded != NULL ? act(given, &source, loaded) : report(&err, EXIT_USAGE);
    program_free(loaded);
    script_free(&source);
    return status;
}

static bool has_endless_source(const plan *planned) {
    for (size_t i = 0; i < planned->source_count; i++) {
        if (planned->sources[i].connector->source->is_endless) return true;
    }
    return false;
}

static exit_status run(const arguments *given, script *source, program *loaded) {
    run_settings settings = {
        .data_directory = given->data_directory,
        .workers = given->workers,
        .follow = (given->given & FLAG_FOLLOW) != 0 || has_endless_source(&loaded->plan),
        .final = (given->given & FLAG_FINAL) != 0,
    };
    run_totals totals;
    error err;
    bool finished = pipeline_run(source, loaded, &settings, &totals, &err);
    metrics_log_summary();
    if (!finished) return report(&err, EXIT_FAILED);
    if (totals.dead_letters == 0) return EXIT_DONE;
    const char *noun = totals.dead_letters == 1 ? "dead letter" : "dead letters";
    if (settings.data_directory != NULL) {
        log_printf(LOG_WARN, "%" PRIu64 " %s; see: neap dead list %s --data %s",
                   totals.dead_letters, noun, source->name, settings.data_directory);
    } else {
        log_printf(LOG_WARN, "%" PRIu64 " %s, printed above; --data DIR would keep them",
                   totals.dead_letters, noun);
    }
    return totals.interrupted ? EXIT_DONE : EXIT_DEAD_LETTERS;
}

static exit_status describe(const arguments *given, script *source, program *loaded) {
    (void)given;
    const plan *planned = &loaded->plan;
    buffer text = {0};
    buffer shown = {0};
    buffer_printf(&text, "pipeline %s\n\n%s", source->name, planned->graph);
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
    return with_program(given, run);
}

exit_status command_check(const arguments *given) {
    return with_program(given, describe);
}
