#include "codec/frame_row.h"

#include <stdlib.h>

#include "base/memory.h"

// How many spaces may follow a closing quote.
enum { LOOKAHEAD_BYTES = 256 };

typedef enum verdict { GO_ON, NEED_MORE, FOUND } verdict;

typedef struct walk {
    frame_scan *scan;
    const csv_dialect *dialect;
    const char *text;
    size_t length;
    size_t max_event;
    frame_end end;
    row_extent *out;
} walk;

static size_t find_byte(const char *text, size_t from, size_t to, char byte) {
    const char *found = memchr(text + from, byte, to - from);
    return found != nullptr ? (size_t)(found - text) : to;
}

static verdict end_row(const walk *self, size_t taken, uint64_t lines, bool unclosed) {
    size_t length = taken - (self->text[taken - 1] == self->dialect->newline);
    while (length > 0 && self->text[length - 1] == '\r') length--;
    // Most TSV has no quoting, so there a quote that leads nowhere is text.
    *self->out = (row_extent){length, taken, lines, unclosed && self->dialect->delimiter != '\t'};
    return FOUND;
}

static verdict fall_back(const walk *self) {
    return end_row(self, self->scan->fallback.length, self->scan->fallback.lines, true);
}

// Whether a line would be a whole row if quotes meant nothing.
static bool is_like_a_row(const walk *self, size_t from, size_t to) {
    size_t count = 1;
    for (size_t i = from; i < to; i++) count += self->text[i] == self->dialect->delimiter;
    return count > 1 && count == self->dialect->width;
}

static bool rows_follow_open_quote(const walk *self) {
    char newline = self->dialect->newline;
    size_t rows = 0;
    size_t others = 0;
    for (size_t at = self->scan->fallback.length; at < self->length;) {
        size_t line_end = find_byte(self->text, at, self->length, newline);
        *(is_like_a_row(self, at, line_end) ? &rows : &others) += 1;
        at = line_end + 1;
    }
    bool whole_lines = self->end == FRAME_PAUSE || self->text[self->length - 1] == newline;
    return whole_lines && rows >= 2 && rows > others;
}

static bool is_stray_in_tsv(const walk *self, size_t second_line_end) {
    const frame_scan *scan = self->scan;
    return self->dialect->delimiter == '\t' && scan->lines == 1 && scan->fallback.length != 0 &&
           scan->fallback.length + scan->dropped <= self->max_event &&
           is_like_a_row(self, 0, scan->fallback.length) &&
           is_like_a_row(self, scan->fallback.length, second_line_end);
}

static verdict walk_inner_quote(const walk *self, size_t quote) {
    frame_scan *scan = self->scan;
    size_t next = quote + 1;
    if (next < self->length && self->text[next] == '"') {
        scan->scanned = next + 1;
        return GO_ON;
    }
    char delimiter = self->dialect->delimiter;
    while (next < self->length && next - quote < LOOKAHEAD_BYTES && self->text[next] == ' ' &&
           delimiter != ' ') {
        next++;
    }
    scan->scanned = quote;
    if (next == self->length && self->end < FRAME_PAUSE) return NEED_MORE;
    bool closes = next == self->length || self->text[next] == delimiter ||
                  self->text[next] == '\r' || self->text[next] == '\n';
    if (!closes && scan->fallback.length != 0) return fall_back(self);
    bool was_text = !closes && delimiter == '\t' && quote + scan->dropped <= self->max_event;
    scan->scanned = was_text ? scan->quote_at : quote + 1;
    scan->quoted = false;
    scan->fallback.length = 0;
    return GO_ON;
}

static verdict walk_quoted(const walk *self, size_t stop, size_t line_end) {
    frame_scan *scan = self->scan;
    size_t reach =
        self->max_event > FRAME_DEFAULT_MAX_EVENT ? self->max_event : FRAME_DEFAULT_MAX_EVENT;
    if (scan->fallback.length != 0 && stop - scan->fallback.length > reach) return fall_back(self);
    if (stop < line_end) return walk_inner_quote(self, stop);
    scan->scanned = stop;
    if (stop < self->length) {
        if (scan->fallback.length == 0) {
            scan->fallback = (frame_fallback){.length = stop + 1, .lines = scan->lines + 1};
        }
        scan->lines++;
        scan->scanned++;
        return GO_ON;
    }
    if (scan->fallback.length == 0) {
        return self->end == FRAME_END ? end_row(self, stop, scan->lines, true) : NEED_MORE;
    }
    if (self->end == FRAME_MORE) return NEED_MORE;
    return self->end == FRAME_END || rows_follow_open_quote(self) ? fall_back(self) : NEED_MORE;
}

static verdict walk_plain(const walk *self, size_t stop, size_t line_end) {
    frame_scan *scan = self->scan;
    if (stop < line_end) {
        size_t space = self->dialect->spaced && stop > 1 && self->text[stop - 1] == ' ';
        scan->quoted = stop == 0 || self->text[stop - space - 1] == self->dialect->delimiter;
        scan->scanned = scan->quote_at = stop + 1;
        return GO_ON;
    }
    if (stop < self->length) return end_row(self, stop + 1, scan->lines + 1, false);
    scan->scanned = stop;
    return self->end >= FRAME_PAUSE ? end_row(self, stop, scan->lines, false) : NEED_MORE;
}

// In TSV, the line after an open quote is judged as a whole before its quotes are looked at.
static verdict judge_second_line(const walk *self, size_t line_end) {
    const frame_scan *scan = self->scan;
    if (scan->scanned != scan->fallback.length || scan->lines != 1) return GO_ON;
    if (line_end - scan->scanned > FRAME_EXCERPT_BYTES) return GO_ON;
    if (line_end == self->length && self->end < FRAME_PAUSE) return NEED_MORE;
    return is_stray_in_tsv(self, line_end) ? fall_back(self) : GO_ON;
}

bool frame_row(frame_scan *scan, const csv_dialect *dialect, size_t max_event, frame_end end,
               const char *text, size_t length, row_extent *out) {
    const walk run = {scan, dialect, text, length, max_event, end, out};
    size_t line_end = find_byte(text, scan->scanned, length, dialect->newline);
    verdict result = GO_ON;
    while (result == GO_ON) {
        if (line_end < scan->scanned) {
            line_end = find_byte(text, scan->scanned, length, dialect->newline);
        }
        if (scan->quoted && dialect->delimiter == '\t') result = judge_second_line(&run, line_end);
        if (result != GO_ON) break;
        size_t stop = find_byte(text, scan->scanned, line_end, '"');
        result = (scan->quoted ? walk_quoted : walk_plain)(&run, stop, line_end);
    }
    return result == FOUND;
}

size_t row_drop_spaces(char *text, size_t length, char delimiter, bool *bare) {
    size_t kept = 0;
    bool quoted_cell = length > 0 && text[0] == '"';
    bool quoted = false;
    for (size_t at = 0; at < length;) {
        char byte = text[kept++] = text[at++];
        quoted ^= quoted_cell && byte == '"';
        if (quoted || byte != delimiter || at == length) continue;
        *bare |= text[at] != ' ' && text[at] != delimiter && text[at] != '"';
        at += text[at] == ' ';
        quoted_cell = at < length && text[at] == '"';
    }
    return kept;
}

bool row_split(cells *out, const char *text, size_t length, const csv_dialect *dialect, bool *bare,
               error *err) {
    if (!dialect->spaced) return csv_split(out, text, length, dialect->delimiter, err);
    char *copy = text_copy_length(text, length);
    length = row_drop_spaces(copy, length, dialect->delimiter, bare);
    bool split = csv_split(out, copy, length, dialect->delimiter, err);
    free(copy);
    return split;
}

bool row_is_blank(const char *text, size_t length, char delimiter) {
    for (size_t i = 0; i < length; i++) {
        if (text[i] == delimiter || text[i] == ' ' || text[i] == '\t') continue;
        // A row of just "" is how one empty cell is written, and is data.
        bool empty_cell = length > 2 && text[i] == '"' && i + 1 < length && text[i + 1] == '"' &&
                          (i + 2 == length || text[i + 2] == delimiter);
        if (!empty_cell) return text[i] == '\x1A' && length == 1; // the end mark of DOS
        i++;
    }
    return true;
}
