#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "admin/log_format.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/cli.h"
#include "engine/plan.h"

typedef struct flag_spec {
    flag id;
    const char *name;
    const char *value; // its name in the help, or NULL if it takes none
    const char *help;
} flag_spec;

static const flag_spec FLAGS[] = {
    {FLAG_DATA, "--data", "DIR", "the data directory (or NEAP_DATA)"},
    {FLAG_HTTP, "--http", "HOST:PORT", "serve /metrics and /healthz there"},
    {FLAG_LOG_FORMAT, "--log-format", "FORMAT", "text (the default) or json"},
    {FLAG_MAX_BACKOFF, "--max-backoff", "TIME", "the longest wait before a restart (default: 5s)"},
    {FLAG_NAME, "--name", "NAME", "the pipeline's name (default: the script's, without \".lua\")"},
    {FLAG_TO, "--to", "PLACE", "earliest, latest, an RFC 3339 time or epoch milliseconds"},
    {FLAG_SOURCE, "--source", "NAME", "only this source, as `neap status NAME` shows it"},
    {FLAG_CLEAR_STATE, "--clear-state", nullptr, "also delete the state of all its steps"},
    {FLAG_PURGE, "--purge", nullptr, "also delete its state, positions, versions and dead letters"},
    {FLAG_SET, "--set", "NAME=VALUE", "a value for neap.param; may be repeated"},
    {FLAG_WORKERS, "--workers", "N", "threads that run the script (default: one per core)"},
    {FLAG_START, "--start", "PLACE", "begin after this eid, or at this prefix or time"},
    {FLAG_STOP, "--stop", "PLACE", "end with this eid, or before this prefix or time"},
    {FLAG_BEFORE, "--before", "PLACE", "an eid, a prefix, an RFC 3339 time or \"latest\""},
    {FLAG_LIMIT, "--limit", "N", "print at most this many events"},
    {FLAG_FOLLOW, "--follow", nullptr, "keep reading as the sources grow"},
    {FLAG_FINAL, "--final", nullptr, "no more input will come: leave nothing open for a next run"},
    {FLAG_REPLAY, "--replay", nullptr, "first run the stored dead letters through the script"},
    {FLAG_FORCE, "--force", nullptr, "go ahead although data could be lost or overwritten"},
    {FLAG_VERBOSE, "--verbose", nullptr, "also log debug messages"},
    {FLAG_JSON, "--json", nullptr, "print JSON"},
    {FLAG_HELP, "--help", nullptr, "show this help"},
};

void print_flags(unsigned flags) {
    for (const flag_spec *spec = FLAGS; spec < FLAGS + COUNT_OF(FLAGS); spec++) {
        if (!(flags & spec->id)) continue;
        int width = printf("  %s %s", spec->name, spec->value != nullptr ? spec->value : "");
        printf("%*s%s\n", 23 - width, "", spec->help);
    }
}

// Where a flag's value goes if it is kept as it is, or NULL.
static const char **text_of(arguments *self, flag id) {
    switch (id) {
    case FLAG_NAME:
        return &self->name;
    case FLAG_HTTP:
        return &self->http;
    case FLAG_TO:
        return &self->to;
    case FLAG_SOURCE:
        return &self->source;
    default:
        return nullptr;
    }
}

static bool take_backoff(arguments *self, const char *value, error *err) {
    char *unit;
    double count = strtod(value, &unit);
    double ms = count * (strcmp(unit, "ms") == 0 ? 1 : strcmp(unit, "s") == 0 ? 1000 : 0);
    bool is_valid = ms >= 1 && ms <= 60000;
    if (is_valid) self->max_backoff_ms = (int)ms;
    return is_valid ||
           error_set(err, "--max-backoff takes a time from 1ms to 60s, not \"%s\"", value);
}

static bool take_value(arguments *self, flag id, const char *value, error *err) {
    const char **text = text_of(self, id);
    if (text != nullptr) {
        *text = value;
        return true;
    }
    if (id == FLAG_LOG_FORMAT) {
        self->log_format = value;
        return log_format_named(value) != nullptr ||
               error_set(err, "--log-format takes text or json, not \"%s\"", value);
    }
    if (id == FLAG_MAX_BACKOFF) return take_backoff(self, value, err);
    if (id == FLAG_DATA) {
        self->data_directory = value;
        return *value != '\0' || error_set(err, "--data needs a directory");
    }
    if (id == FLAG_SET) {
        self->settings[self->setting_count++] = value;
        return strchr(value, '=') > value ||
               error_set(err, "--set takes NAME=VALUE, not \"%s\"", value);
    }
    if (id & (FLAG_START | FLAG_STOP | FLAG_BEFORE)) {
        *(id == FLAG_START ? &self->start : id == FLAG_STOP ? &self->stop : &self->before) = value;
        return true;
    }
    char *end;
    if (id == FLAG_LIMIT) {
        self->limit = strtoull(value, &end, 10);
        return (isdigit((unsigned char)*value) && *end == '\0') ||
               error_set(err, "--limit takes a whole number, not \"%s\"", value);
    }
    long workers = strtol(value, &end, 10);
    self->workers = (unsigned)workers;
    return (*end == '\0' && workers >= 1 && workers <= MAX_WORKERS) ||
           error_set(err, "--workers takes a number from 1 to %d, not \"%s\"", MAX_WORKERS, value);
}

// Moves `*at` on if the flag's value is the next word.
static bool take_flag(arguments *self, char ***at, unsigned allowed, error *err) {
    const char *word = strcmp(**at, "-h") == 0 ? "--help" : **at;
    size_t length = strcspn(word, "=");
    for (const flag_spec *spec = FLAGS; spec < FLAGS + COUNT_OF(FLAGS); spec++) {
        if (!(allowed & spec->id) || strlen(spec->name) != length) continue;
        if (memcmp(spec->name, word, length) != 0) continue;
        self->given |= spec->id;
        if (spec->value == nullptr) {
            return word[length] == '\0' || error_set(err, "%s takes no value", spec->name);
        }
        const char *value = word[length] == '=' ? word + length + 1 : *++*at;
        if (value == nullptr)
            return error_set(err, "%s needs %s after it", spec->name, spec->value);
        return take_value(self, spec->id, value, err);
    }
    return error_set(err, "there is no option %.*s", (int)length, word);
}

bool arguments_parse(arguments *self, char **argv, unsigned allowed, error *err) {
    size_t count = 0;
    while (argv[count] != nullptr) count++;
    const char *from_environment = getenv("NEAP_DATA");
    *self = (arguments){
        .words = memory_zeroed(count, sizeof(char *)),
        .settings = memory_zeroed(count, sizeof(char *)),
        .data_directory = from_environment && *from_environment ? from_environment : nullptr,
    };
    bool flags_ended = false;
    for (char **at = argv; *at != nullptr; at++) {
        if (flags_ended || **at != '-' || isdigit((unsigned char)(*at)[1])) {
            self->words[self->word_count++] = *at;
        } else if (strcmp(*at, "--") == 0) {
            flags_ended = true;
        } else if (!take_flag(self, &at, allowed, err)) {
            return false;
        }
    }
    return true;
}

void arguments_free(arguments *self) {
    free(self->words);
    free(self->settings);
}

bool print_bytes(void *context, const char *data, size_t length, error *err) {
    (void)context;
    return fwrite(data, 1, length, stdout) == length || error_system(err, "cannot write to stdout");
}

exit_status report(const error *err, exit_status status) {
    log_printf(LOG_ERROR, "%s", err->message);
    return status;
}

const char *data_directory_of(const arguments *given) {
    return given->data_directory != nullptr ? given->data_directory : ".neap";
}

store *open_pipeline_data(const arguments *given, error *err) {
    const char *directory = data_directory_of(given);
    store *data = store_open(directory, STORE_READ, err);
    bool known = false;
    if (data != nullptr && store_knows(data, given->words[0], &known, err) && !known) {
        error_set(
            err,
            "%s has no pipeline \"%s\"; a pipeline is named after its script, without \".lua\"",
            directory, given->words[0]);
    }
    if (known) return data;
    store_close(data);
    return nullptr;
}
