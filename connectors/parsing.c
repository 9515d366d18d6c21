#include "connectors/parsing.h"

#include <ctype.h>
#include <strings.h>

#include "codec/transcode.h"

enum { QUIET_MS = 250, MULTILINE_QUIET_MS = 1000, MAX_HEADER_LINE = 10000 };

static bool read_names(cells *names, const options *given, const char *name, error *err) {
    size_t count = 0;
    for (const option *item = nullptr; (item = option_next(given, name, item)) != nullptr;) {
        if (item->type != OPTION_TEXT_LIST) continue;
        if (count++ < names->count)
            return error_set(err, "give `header` or `columns` the names, not both");
        if (count > CSV_MAX_COLUMNS) {
            return error_set(err, "`%s` has more than %d names", name, CSV_MAX_COLUMNS);
        }
        for (size_t i = 0; i < names->count; i++) {
            size_t length;
            const char *other = cells_get(names, i, &length);
            if (length == item->length && memcmp(other, item->text, length) == 0) {
                return error_set(err, "`%s` has \"%s\" twice", name, item->text);
            }
        }
        cells_add(names, item->text, item->length);
    }
    return true;
}

static bool read_header(framing *out, const options *given, error *err) {
    if (!read_names(&out->names, given, "header", err)) return false;
    out->headerless = out->names.count > 0 || !option_flag(given, "header", true);
    if (!read_names(&out->names, given, "columns", err)) return false;
    if (out->names.count > 0 && option_next(given, "header", nullptr) == nullptr) {
        return error_set(err,
                         "with `columns`, a source needs `header`: false if the first row is "
                         "data, true if it is a header that these names replace");
    }
    double line = option_number(given, "header", -1);
    if (line == 0 || line > MAX_HEADER_LINE) {
        return error_set(err, "the line that `header` names must be from 1 to %d", MAX_HEADER_LINE);
    }
    out->header_line = line > 0 ? (uint64_t)line : 0;
    return true;
}

static bool read_delimiter(framing *out, const options *given, error *err) {
    const option *text = option_next(given, "delimiter", nullptr);
    if (text == nullptr) return true;
    out->delimiter = text->text[0];
    if (text->length == 1 && (unsigned char)out->delimiter < 0x80 &&
        strchr("\"\r\n", out->delimiter) == nullptr) {
        return true;
    }
    return error_set(err, "`delimiter` must be one ASCII character, and no quote or line end");
}

bool check_columns_apply(const options *given, format kind, error *err) {
    static const char *const NAMES[] = {"columns", "delimiter", "header", nullptr};
    if (kind == FORMAT_AUTO || format_has_columns(kind)) return true;
    for (const char *const *name = NAMES; *name != nullptr; name++) {
        if (option_next(given, *name, nullptr) == nullptr) continue;
        return error_set(err, "`%s` is for CSV and TSV, but the format is %s", *name,
                         format_name(kind));
    }
    return true;
}

// PCRE2 accepts "^%d+", and would join the whole file into one event. "%SYS-5" is real text.
static bool refuse_lua_pattern(const char *text, error *err) {
    for (const char *at = text; (at = strchr(at, '%')) != nullptr; at++) {
        bool is_escaped = at > text && at[-1] == '\\';
        if (!is_escaped && at[1] != '\0' && strchr("adlsuwxDS", at[1]) != nullptr &&
            !isalnum((unsigned char)at[2])) {
            return error_set(err,
                             "`multiline.start` is a regex, but %.2s belongs to Lua's patterns; "
                             "write [[^\\d+]] for \"^%%d+\", or \\%% for a percent sign",
                             at);
        }
    }
    return true;
}

static bool read_multiline(parsing *self, const options *given, error *err) {
    const option *start = option_next(given, "multiline.start", nullptr);
    if (start == nullptr) {
        return option_next(given, "multiline.timeout", nullptr) == nullptr ||
               error_set(err,
                         "`multiline` needs `start`, a pattern for the first line of an event");
    }
    format *kind = &self->settings.kind;
    if (*kind != FORMAT_AUTO && *kind != FORMAT_LINES) {
        return error_set(err, "`multiline` is for lines, but the format is %s", format_name(*kind));
    }
    *kind = FORMAT_LINES;
    self->quiet_ms = (int64_t)option_number(given, "multiline.timeout", MULTILINE_QUIET_MS);
    if (!refuse_lua_pattern(start->text, err)) return false;
    self->settings.framing.multiline = line_pattern_new(start->text, start->length, err);
    return self->settings.framing.multiline != nullptr || error_wrap(err, "`multiline.start`");
}

static bool read_encoding(read_settings *out, const options *given, error *err) {
    const char *name = option_text(given, "encoding", "UTF-8");
    if (strcasecmp(name, "UTF-8") == 0 || strcasecmp(name, "UTF8") == 0) return true;
    out->encoding = strcasecmp(name, "latin-1") == 0 ? "latin1" : name;
    transcoder *trial = transcoder_new(out->encoding, err);
    bool known = trial != nullptr;
    transcoder_free(trial);
    return known;
}

bool parsing_read(parsing *self, const options *given, format kind, error *err) {
    *self = (parsing){.settings.kind = kind, .events_left = UINT64_MAX, .quiet_ms = QUIET_MS};
    double limit = option_number(given, "limit", -1);
    if (limit >= 0) self->events_left = (uint64_t)limit;
    double max_event = option_number(given, "max_event", FRAME_DEFAULT_MAX_EVENT);
    if (max_event < 1 || max_event > FRAME_LARGEST_MAX_EVENT) {
        return error_set(err, "`max_event` must be from 1 byte to 1 GiB");
    }
    framing *layout = &self->settings.framing;
    layout->max_event = (size_t)max_event;
    return read_multiline(self, given, err) &&
           check_columns_apply(given, self->settings.kind, err) &&
           read_delimiter(layout, given, err) && read_header(layout, given, err) &&
           read_encoding(&self->settings, given, err);
}

void parsing_free(parsing *self) {
    line_pattern_free(self->settings.framing.multiline);
    cells_free(&self->settings.framing.names);
}

bool parsing_check(const options *given, format kind, error *err) {
    parsing trial;
    bool valid = parsing_read(&trial, given, kind, err);
    parsing_free(&trial);
    return valid;
}
