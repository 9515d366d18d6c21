// The source's options.
#include <stdlib.h>

#include "connectors/parsing.h"
#include "connectors/redis/source.h"
#include "connectors/redis/source_parts.h"
#include "lib/time_text.h"

// In 1973. A smaller number is far more likely to be seconds.
static const double LEAST_EPOCH_MS = 1e11;

// An id stands for itself, and a time for the last id before it.
static bool read_bound(const option *one, stream_id *out, error *err) {
    if (one == nullptr || (one->text != nullptr && stream_id_parse(one->text, one->length, out)))
        return true;
    const char *word = one->text != nullptr ? one->text : "";
    bool is_start = strcmp(one->name, "start") == 0;
    int64_t time_ms = (int64_t)one->number;
    if (strcmp(word, "latest") == 0) {
        *out = LAST_STREAM_ID;
    } else if (is_start && strcmp(word, "earliest") == 0) {
        *out = (stream_id){};
    } else if (one->text != nullptr ? time_parse(word, one->length, nullptr, nullptr, &time_ms, err)
                                    : one->number >= LEAST_EPOCH_MS) {
        *out = stream_id_before(time_ms);
    } else {
        return error_set(err,
                         "`%s` must be %s\"latest\", an entry's id, epoch milliseconds or a time "
                         "such as 2024-05-01T12:00:00Z",
                         one->name, is_start ? "\"earliest\", " : "");
    }
    return true;
}

// An entry is one row, so no header comes first.
static bool read_columns(source_terms *self, const options *given, format kind, error *err) {
    options headerless = {};
    options_copy(&headerless, given);
    if (format_has_columns(kind)) options_add_number(&headerless, "header", OPTION_BOOLEAN, 0);
    parsing rules;
    bool is_read = parsing_read(&rules, &headerless, kind == FORMAT_AUTO ? FORMAT_JSON : kind, err);
    cells_copy(&self->columns, &rules.settings.framing.names);
    self->delimiter = option_text(given, "delimiter", kind == FORMAT_TSV ? "\t" : ",")[0];
    self->limit = rules.events_left;
    parsing_free(&rules);
    options_free(&headerless);
    return is_read;
}

bool redis_read_terms(source_terms *self, const options *given, format kind, error *err) {
    *self = (source_terms){.stop = LAST_STREAM_ID, .field = option_next(given, "field", nullptr)};
    if (option_next(given, "stream", nullptr) == nullptr)
        return error_set(err, "a source needs `stream`, the key of a Redis stream");
    self->format = kind == FORMAT_AUTO && self->field != nullptr ? FORMAT_JSON : kind;
    self->stops_at_end = strcmp(option_text(given, "stop", ""), "latest") == 0;
    return read_bound(option_next(given, "start", nullptr), &self->start, err) &&
           read_bound(option_next(given, "stop", nullptr), &self->stop, err) &&
           read_columns(self, given, kind, err);
}

bool redis_check_source(const options *given, format kind, error *err) {
    source_terms trial;
    bool is_sound = redis_read_terms(&trial, given, kind, err);
    cells_free(&trial.columns);
    return is_sound;
}
