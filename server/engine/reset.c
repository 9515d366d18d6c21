#include "engine/reset.h"

#include <stdlib.h>

#include "base/memory.h"
#include "engine/home.h"
#include "lib/calendar.h"
#include "lib/time_text.h"
#include "store/catalog.h"

// In 1973. A smaller number is far more likely to be seconds, or a year.
static const int64_t LEAST_EPOCH_MS = 100000000000;

bool reset_parse_target(const char *text, int64_t *to_ms, error *err) {
    size_t length = strlen(text);
    if (strcmp(text, "earliest") == 0 || strcmp(text, "latest") == 0) {
        *to_ms = text[0] == 'e' ? RESET_EARLIEST : RESET_LATEST;
        return true;
    }
    if (strspn(text, "0123456789") == length) {
        *to_ms = strtoll(text, nullptr, 10);
        if (*to_ms >= LEAST_EPOCH_MS && calendar_covers((double)*to_ms)) return true;
    } else if (time_parse(text, length, nullptr, nullptr, to_ms, err)) {
        return true;
    }
    return error_set(err,
                     "cannot reset to \"%s\"; give earliest, latest, epoch milliseconds or a time "
                     "such as 2024-05-01T12:00:00Z",
                     text);
}

static bool is_chosen(const reset_request *request, const endpoint *source) {
    return request->source == nullptr || strcmp(request->source, source->name) == 0;
}

static bool check_source(const endpoint *source, const reset_request *request, bool has_others,
                         error *err) {
    const source_class *class = source->connector->source;
    bool is_time = request->to_ms != RESET_EARLIEST && request->to_ms != RESET_LATEST;
    if (class->reset != nullptr && (class->resets_to_time || !is_time)) return true;
    return error_set(
        err, "\"%s\" is a source of kind %s, which %s%s", source->name, source->connector->kind,
        class->reset != nullptr ? "can be reset to earliest or latest, but not to a time"
                                : "has no position to reset",
        has_others ? "; --source picks one of the others" : "");
}

static bool check_request(const plan *planned, const reset_request *request, error *err) {
    buffer names = {};
    bool is_possible = true;
    bool has_chosen = false;
    for (size_t i = 0; is_possible && i < planned->source_count; i++) {
        const endpoint *source = &planned->sources[i];
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", source->name);
        if (!is_chosen(request, source)) continue;
        has_chosen = true;
        is_possible = check_source(source, request, planned->source_count > 1, err);
    }
    if (!has_chosen) {
        error_set(err, "there is no source \"%s\"; the pipeline has %s",
                  request->source != nullptr ? request->source : "", buffer_text(&names));
    }
    buffer_free(&names);
    return is_possible && has_chosen;
}

// Outside the transaction, since a source may take its time to find the place.
static bool find_place(store *data, const char *name, script *code, const endpoint *source,
                       int64_t to_ms, notes *changes, error *err) {
    char *owner = connection_key(source, FOR_SOURCE);
    notes saved = {};
    note old;
    bool is_found = store_load_notes(data, name, owner, &saved, err);
    for (size_t cursor = 0; notes_next(&saved, &cursor, &old);) notes_remove(changes, old.key);
    connector_host host = {.name = source->name,
                           .options = &source->options,
                           .format = source->format,
                           .durable = true,
                           .pipeline = name,
                           .script = code,
                           .store = data};
    is_found = is_found && (source->connector->source->reset(&host, to_ms, changes, err) ||
                            error_wrap(err, "%s", source->name));
    notes_free(&saved);
    free(owner);
    return is_found;
}

// Events that are read again would all be late by the times that their first reading left.
static bool commit_places(store *data, const char *name, const plan *planned,
                          const reset_request *request, const notes *places, error *err) {
    if (!store_begin(data, err)) return false;
    bool written = !request->clear_state || store_clear_state(data, name, err);
    for (size_t i = 0; written && i < planned->source_count; i++) {
        const endpoint *source = &planned->sources[i];
        if (!is_chosen(request, source)) continue;
        char *owner = connection_key(source, FOR_SOURCE);
        written =
            store_put_notes(data, name, owner, &places[i], err) &&
            (request->to_ms == RESET_LATEST || store_clear_times(data, name, source->name, err));
        free(owner);
    }
    return store_end(data, written, err);
}

bool pipeline_reset(store *data, const char *name, edition *loaded, const reset_request *request,
                    bool *is_refused, error *err) {
    const plan *planned = loaded->plan;
    *is_refused = !check_request(planned, request, err);
    notes *places = memory_zeroed(planned->source_count, sizeof *places);
    bool is_reset = !*is_refused;
    for (size_t i = 0; is_reset && i < planned->source_count; i++) {
        const endpoint *source = &planned->sources[i];
        if (!is_chosen(request, source)) continue;
        is_reset = find_place(data, name, &loaded->script, source, request->to_ms, &places[i], err);
    }
    is_reset = is_reset && commit_places(data, name, planned, request, places, err);
    for (size_t i = 0; i < planned->source_count; i++) notes_free(&places[i]);
    free(places);
    return is_reset;
}
