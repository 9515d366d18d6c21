// CSV and TSV: settles the dialect from a sample, reads down to the header, and then gives rows.
#include <inttypes.h>
#include <strings.h>

#include "base/log.h"
#include "codec/dialect.h"
#include "codec/frame_row.h"
#include "codec/header.h"

// The sample is always the same prefix of the input, so that no read size can alter the dialect.
enum { SAMPLE_LINE_ENDS = 256, SAMPLE_BYTES = 1 << 20, SHOWN_TITLE_BYTES = 200 };

static bool fail(framer *self) {
    self->failed = true;
    return error_wrap(self->err, "%s", self->name);
}

// Counts in `scan.lines` and `scan.quote_at`; `scanned` stays 0, so no byte of it is dropped.
static bool measure_sample(framer *self, const char *text, size_t length, size_t *size) {
    frame_scan *scan = &self->scan;
    uint64_t wanted = SAMPLE_LINE_ENDS + 2 * self->settings->header_line;
    size_t at = scan->quote_at;
    for (; at < length && at < SAMPLE_BYTES && scan->lines < wanted; at++) {
        scan->lines += text[at] == '\n' || text[at] == '\r';
    }
    *size = scan->quote_at = at;
    return at == SAMPLE_BYTES || scan->lines == wanted;
}

// The length of Excel's "sep=;" line with its line end, or 0.
static size_t read_separator_line(const char *text, size_t length, char *delimiter) {
    size_t quotes = text[0] == '"';
    size_t at = 5 + 2 * quotes;
    if (length <= at || strncasecmp(text + quotes, "sep=", 4) != 0) return 0;
    char given = text[4 + quotes];
    while (at < length && text[at] == given) at++;
    size_t line_end = at;
    if (at < length && text[at] == '\r') at++;
    if (at < length && text[at] == '\n') at++;
    if (at == line_end || given == '"' || given == '\r' || given == '\n') return 0;
    *delimiter = given;
    return at;
}

static bool settle_dialect(framer *self, const char *text, size_t length) {
    frame_state *state = &self->state;
    csv_sample sample = {.text = text, .first_line = state->line, .kind = state->kind};
    bool full = measure_sample(self, text, length, &sample.length);
    if (!full && self->end == FRAME_MORE) return false;
    if (state->line == 1) {
        size_t taken = read_separator_line(text, sample.length, &state->dialect.delimiter);
        if (taken > 0) return frame_skip(self, taken, 1);
    }
    sample.end = full ? FRAME_MORE : self->end;
    csv_dialect found = state->dialect;
    switch (dialect_detect(&sample, self->settings, &found, self->err)) {
    case DIALECT_UNSURE:
        return false;
    case DIALECT_AMBIGUOUS:
        return fail(self);
    default:
        break;
    }
    state->dialect = found;
    state->phase = found.header_line != 0 ? PHASE_ABOVE_HEADER : PHASE_ROWS;
    cells_copy(&state->columns, &self->settings->names);
    return frame_skip(self, 0, 0);
}

static bool take_header(framer *self, const char *text, const row_extent *row) {
    frame_state *state = &self->state;
    if (self->settings->names.count == 0) {
        bool read =
            frame_is_too_long(self, row->length)
                ? error_set(self->err, "it is longer than `max_event`")
                : header_read(&state->columns, text, row->length, &state->dialect, self->err);
        if (!read) {
            error_wrap(self->err, "the header on line %" PRIu64, state->line);
            return fail(self);
        }
    }
    state->dialect.width = state->columns.count;
    state->phase = PHASE_ROWS;
    return frame_skip(self, row->taken, row->lines);
}

static bool skip_title(framer *self, const char *text, const row_extent *row) {
    if (self->settings->header_line == 0) {
        int shown = row->length < SHOWN_TITLE_BYTES ? (int)row->length : SHOWN_TITLE_BYTES;
        log_printf(LOG_WARN,
                   "%s:%" PRIu64 ": skipped a title above the header on line %" PRIu64
                   " (`header` can name another line): %.*s",
                   self->name, self->state.line, self->state.dialect.header_line, shown, text);
    }
    return frame_skip(self, row->taken, row->lines);
}

void frame_drop_spaces(batch *out) {
    bool bare = false;
    for (size_t i = 0; i < out->count; i++) {
        record *row = &out->records[i];
        if (row->problem != 0) continue;
        char *text = out->data.data + row->start;
        row->length = (uint32_t)row_drop_spaces(text, row->length, out->delimiter, &bare);
    }
}

bool frame_csv(framer *self, const char *text, size_t length) {
    frame_state *state = &self->state;
    if (length == 0) return false;
    if (state->phase == PHASE_START) return settle_dialect(self, text, length);
    if (text[0] == '\n' && state->dialect.newline == '\r') return frame_skip(self, 1, 0);
    row_extent row;
    if (!frame_row(&self->scan, &state->dialect, self->max_event, self->end, text, length, &row)) {
        return false;
    }
    if (row_is_blank(text, row.length, state->dialect.delimiter) &&
        !frame_is_too_long(self, row.length)) {
        return frame_skip(self, row.taken, row.lines);
    }
    if (state->phase == PHASE_ABOVE_HEADER) {
        bool is_header = state->line >= state->dialect.header_line;
        return is_header ? take_header(self, text, &row) : skip_title(self, text, &row);
    }
    return frame_emit(self, row.length, row.taken, row.lines,
                      row.unclosed ? "a quoted cell has no closing quote" : nullptr);
}
