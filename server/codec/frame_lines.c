// The formats that need no grammar: lines, groups of lines, JSON Lines, and the stream as a whole.
#include "codec/frame_step.h"

// A multiline pattern sees this much of a line.
enum { MATCHED_BYTES = 64 << 10 };

static const char LAID_OUT[] =
    "invalid JSON: the line is a lone bracket; if values are laid out "
    "over several lines, set format = \"json\"";

// Moves `scanned` to the next line feed, or else to the end of the text.
static bool find_line_end(framer *self, const char *text, size_t length) {
    size_t scanned = self->scan.scanned;
    const char *found = memchr(text + scanned, '\n', length - scanned);
    self->scan.scanned = found != nullptr ? (size_t)(found - text) : length;
    return found != nullptr;
}

static size_t without_return(const char *text, size_t length) {
    return length > 0 && text[length - 1] == '\r' ? length - 1 : length;
}

// If a run ended with a line that had no line feed, the next run may find it: that is no new line.
static bool emit_text(framer *self, const char *text, size_t taken, uint64_t lines) {
    bool ended = text[taken - 1] == '\n';
    size_t length = without_return(text, taken - ended);
    bool was_given = self->state.phase == PHASE_MID_LINE && length == 0;
    self->state.phase = ended ? PHASE_START : PHASE_MID_LINE;
    if (was_given) return frame_skip(self, taken, lines);
    return frame_emit(self, length, taken, lines, nullptr);
}

bool frame_line(framer *self, const char *text, size_t length) {
    bool ended = find_line_end(self, text, length);
    if (!ended && (length == 0 || !frame_is_ending(self))) return false;
    return emit_text(self, text, self->scan.scanned + ended, ended);
}

static bool is_blank(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (text[i] != ' ' && text[i] != '\t' && text[i] != '\r') return false;
    }
    return true;
}

bool frame_json_line(framer *self, const char *text, size_t length) {
    bool ended = find_line_end(self, text, length);
    size_t size = without_return(text, self->scan.scanned);
    size_t taken = self->scan.scanned + ended;
    if (!ended) {
        if (length == 0 || !frame_is_ending(self)) return false;
        bool may_grow = frame_is_too_long(self, size) || json_is_unfinished(text, size);
        if (self->end == FRAME_PAUSE && may_grow) return false;
    }
    if (size == 1 && text[0] == '{' && self->state.kind == FORMAT_AUTO) {
        // Documents are laid out over lines after all; the first was just short.
        self->state.phase = PHASE_DOCUMENTS;
        return frame_skip(self, 0, 0);
    }
    if (is_blank(text, size) && !frame_is_too_long(self, size)) {
        return frame_skip(self, taken, ended);
    }
    bool laid_out = size == 1 && (text[0] == '[' || text[0] == '{');
    return frame_emit(self, size, taken, ended, laid_out ? LAID_OUT : nullptr);
}

typedef enum line_role { LINE_UNKNOWN, LINE_STARTS, LINE_CONTINUES } line_role;

static line_role role_of_line(framer *self, const char *line, size_t available) {
    size_t length = available < MATCHED_BYTES ? available : MATCHED_BYTES;
    const char *end = memchr(line, '\n', length);
    if (end == nullptr && length < MATCHED_BYTES && !frame_is_ending(self)) return LINE_UNKNOWN;
    if (end != nullptr) length = (size_t)(end - line);
    if (length >= 3 && memcmp(line, "\xEF\xBB\xBF", 3) == 0) return LINE_STARTS;
    length = without_return(line, length);
    return line_pattern_matches(self->settings->multiline, line, length) ? LINE_STARTS
                                                                         : LINE_CONTINUES;
}

bool frame_multiline(framer *self, const char *text, size_t length) {
    frame_scan *scan = &self->scan;
    if (length == 0) return false;
    for (;;) {
        if (scan->lines > 0 && !scan->line_joined) {
            size_t available = length - scan->scanned;
            line_role role =
                available > 0 ? role_of_line(self, text + scan->scanned, available) : LINE_UNKNOWN;
            if (role == LINE_UNKNOWN && self->end == FRAME_MORE) return false;
            if (role != LINE_CONTINUES) return emit_text(self, text, scan->scanned, scan->lines);
            scan->line_joined = true;
        }
        if (!find_line_end(self, text, length)) {
            return frame_is_ending(self) && emit_text(self, text, length, scan->lines);
        }
        scan->scanned++;
        scan->lines++;
        scan->line_joined = false;
        if (self->state.phase == PHASE_MID_LINE) return emit_text(self, text, scan->scanned, 1);
    }
}

void frame_drop_returns(batch *out) {
    for (record *each = out->records; each != nullptr && each < out->records + out->count; each++) {
        char *text = out->data.data + each->start;
        if (each->problem != 0 || memchr(text, '\r', each->length) == nullptr) continue;
        uint32_t kept = 0;
        for (uint32_t i = 0; i < each->length; i++) {
            if (text[i] != '\r' || i + 1 == each->length || text[i + 1] != '\n') {
                text[kept++] = text[i];
            }
        }
        each->length = kept;
    }
}

bool frame_whole(framer *self, const char *text, size_t length) {
    (void)text;
    self->scan.scanned = length;
    if (self->state.phase == PHASE_DONE || !frame_is_ending(self)) return false;
    self->state.phase = PHASE_DONE;
    return frame_emit(self, length, length, 0, nullptr);
}
