#include "connectors/kafka/source_terms.h"

#include <stdlib.h>

#include "base/memory.h"
#include "connectors/kafka/client.h"
#include "connectors/kafka/source.h"
#include "connectors/parsing.h"
#include "lib/time_text.h"

// In 1973. No partition has seen that many records.
static const int64_t LEAST_EPOCH_MS = 100000000000;

static bool read_bound(const options *given, const char *name, kafka_place *out, error *err) {
    const option *one = option_next(given, name, nullptr);
    if (one == nullptr) return true;
    if (one->text == nullptr ||
        (one->length > 0 && strspn(one->text, "0123456789") == one->length)) {
        out->value = one->text != nullptr ? strtoll(one->text, nullptr, 10) : (int64_t)one->number;
        out->kind = out->value < LEAST_EPOCH_MS ? PLACE_OFFSET : PLACE_TIME;
    } else if (strcmp(one->text, "latest") == 0) {
        out->kind = PLACE_LATEST;
    } else if (strcmp(one->text, "earliest") == 0 && strcmp(name, "start") == 0) {
        out->kind = PLACE_EARLIEST;
    } else if (time_parse(one->text, one->length, nullptr, nullptr, &out->value, err) &&
               out->value >= 0) {
        out->kind = PLACE_TIME;
    } else {
        return error_set(err,
                         "`%s` cannot be \"%s\"; give %s\"latest\", an offset, epoch milliseconds "
                         "or a time such as 2024-05-01T12:00:00Z",
                         name, one->text, strcmp(name, "start") == 0 ? "\"earliest\", " : "");
    }
    return true;
}

static bool read_topics(source_terms *self, error *err) {
    self->topics = memory_zeroed(self->given.count, sizeof *self->topics);
    for (const option *one = nullptr; (one = option_next(&self->given, "topic", one)) != nullptr;) {
        topic_choice *choice = &self->topics[self->topic_count++];
        choice->text = one->text;
        if (one->text[0] == '^') {
            self->has_patterns = true;
            choice->pattern = line_pattern_new(one->text, one->length, err);
            if (choice->pattern == nullptr) return error_wrap(err, "the pattern \"%s\"", one->text);
        } else if (!kafka_check_topic(one->text, one->length, err)) {
            error cause = *err;
            return error_set(err, "%s; a pattern starts with ^", cause.message);
        }
    }
    return true;
}

static bool read_format(source_terms *self, format kind, error *err) {
    parsing rules = {};
    // A record is one row, so no header comes first.
    if (format_has_columns(kind)) options_add_number(&self->given, "header", OPTION_BOOLEAN, 0);
    bool is_read = parsing_read(&rules, &self->given, kind, err);
    self->format = kind == FORMAT_AUTO || kind == FORMAT_JSON ? FORMAT_JSONL : kind;
    self->delimiter = option_text(&self->given, "delimiter", kind == FORMAT_TSV ? "\t" : ",")[0];
    for (const option *one = nullptr;
         (one = option_next(&self->given, "columns", one)) != nullptr;) {
        cells_add(&self->columns, one->text, one->length);
    }
    parsing_free(&rules);
    return is_read;
}

bool source_terms_read(source_terms *self, const options *given, format kind, error *err) {
    *self = (source_terms){.start.kind = PLACE_EARLIEST};
    options_copy(&self->given, given);
    const option *group = option_next(given, "group", nullptr);
    if (group != nullptr && (group->length == 0 || strlen(group->text) != group->length)) {
        return error_set(err, "`group` cannot be empty, or hold a NUL");
    }
    return read_topics(self, err) && read_bound(given, "start", &self->start, err) &&
           read_bound(given, "stop", &self->stop, err) && read_format(self, kind, err) &&
           key_reader_init(&self->keys, option_text(given, "key_format", "bytes"), err);
}

void source_terms_free(source_terms *self) {
    for (size_t i = 0; i < self->topic_count; i++) {
        if (self->topics[i].pattern != nullptr) line_pattern_free(self->topics[i].pattern);
    }
    free(self->topics);
    key_reader_free(&self->keys);
    cells_free(&self->columns);
    options_free(&self->given);
}

bool source_terms_name(const source_terms *self, const char *topic) {
    for (size_t i = 0; i < self->topic_count; i++) {
        if (strcmp(self->topics[i].text, topic) == 0) return true;
    }
    return false;
}

bool source_terms_want(const source_terms *self, const char *topic) {
    bool is_internal = strncmp(topic, "__", 2) == 0;
    for (size_t i = 0; !is_internal && i < self->topic_count; i++) {
        line_pattern *pattern = self->topics[i].pattern;
        if (pattern != nullptr && line_pattern_matches(pattern, topic, strlen(topic))) return true;
    }
    return source_terms_name(self, topic);
}

bool kafka_check_source(const options *given, format kind, error *err) {
    source_terms terms;
    bool is_sound = source_terms_read(&terms, given, kind, err);
    source_terms_free(&terms);
    return is_sound;
}
