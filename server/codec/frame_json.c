// JSON as the elements of top-level arrays, or as one document after another.
#include "codec/frame_step.h"
#include "codec/frame_value.h"

static bool is_in_array(frame_phase phase) {
    return phase >= PHASE_ARRAY_OPENED && phase < PHASE_ARRAY_CLOSED;
}

static bool skip_blanks(framer *self, const char *text, size_t length) {
    frame_state *state = &self->state;
    uint64_t lines = 0;
    size_t at = 0;
    for (; at < length && json_is_blank(text[at]); at++) {
        if (text[at] == '\n') {
            lines++;
            state->indent = 0;
            state->in_line = false;
        } else if (!state->in_line) {
            state->indent++;
        }
    }
    // With no format given, a first line of whole documents means JSON Lines, which is faster.
    if (lines > 0 && state->phase == PHASE_MID_LINE) {
        state->phase = PHASE_LINES;
        state->indent = 0;
        at = (size_t)((const char *)memchr(text, '\n', at) - text) + 1;
        lines = 1;
    }
    return frame_skip(self, at, lines);
}

static bool take_punctuation(framer *self, frame_phase next, const char *problem) {
    self->state.phase = next;
    self->state.in_line = true;
    return problem != nullptr ? frame_emit(self, 1, 1, 0, problem) : frame_skip(self, 1, 0);
}

static frame_phase phase_after(const frame_state *state, const json_extent *value) {
    if (is_in_array(state->phase)) {
        if (value->truncated) return PHASE_ARRAY_CLOSED;
        return value->problem != nullptr ? PHASE_ARRAY_DAMAGED : PHASE_ARRAY_ELEMENT;
    }
    if (state->phase == PHASE_ARRAY_CLOSED) return PHASE_ARRAY_CLOSED;
    bool first_line = state->kind == FORMAT_AUTO && state->phase != PHASE_DOCUMENTS;
    return first_line && value->lines == 0 ? PHASE_MID_LINE : PHASE_DOCUMENTS;
}

static bool take_value(framer *self, const char *text, size_t length) {
    frame_state *state = &self->state;
    json_extent value;
    if (!frame_value(self, text, length, is_in_array(state->phase), &value)) return false;
    const char *problem = value.problem;
    size_t size = value.length;
    if (problem != nullptr && !frame_is_too_long(self, size)) {
        while (json_is_blank(text[size - 1])) size--;
    }
    if (state->phase == PHASE_ARRAY_CLOSED) {
        problem =
            "invalid JSON: text follows the array's closing bracket; if each line is an "
            "event, set format = \"jsonl\"";
    } else if (state->phase == PHASE_ARRAY_ELEMENT && problem == nullptr) {
        problem = "invalid JSON: a comma is missing before this element of the array";
    }
    state->phase = phase_after(state, &value);
    if (value.lines > 0) state->indent = value.indent;
    state->in_line = true;
    return frame_emit(self, size, value.length, value.lines, problem);
}

bool frame_json(framer *self, const char *text, size_t length) {
    frame_phase phase = self->state.phase;
    if (length == 0) {
        if (self->end != FRAME_END || !is_in_array(phase)) return false;
        self->state.phase = PHASE_ARRAY_CLOSED;
        return frame_emit(self, 0, 0, 0,
                          "invalid JSON: the input ends before the array's closing bracket");
    }
    if (json_is_blank(text[0])) return skip_blanks(self, text, length);
    if (text[0] == '[' && (phase == PHASE_START || phase == PHASE_ARRAY_CLOSED)) {
        return take_punctuation(self, PHASE_ARRAY_OPENED, nullptr);
    }
    if (text[0] == ',' && is_in_array(phase)) {
        bool stray = phase == PHASE_ARRAY_OPENED || phase == PHASE_ARRAY_COMMA;
        return take_punctuation(
            self, PHASE_ARRAY_COMMA,
            stray ? "invalid JSON: no element comes before this comma" : nullptr);
    }
    if (text[0] == ']' && is_in_array(phase)) {
        bool stray = phase == PHASE_ARRAY_COMMA;
        return take_punctuation(self, PHASE_ARRAY_CLOSED,
                                stray ? "invalid JSON: the array ends with a comma" : nullptr);
    }
    return take_value(self, text, length);
}

bool json_is_unfinished(const char *text, size_t length) {
    bool quoted = false;
    ptrdiff_t depth = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"') {
            quoted = !quoted;
        } else if (quoted) {
            i += text[i] == '\\';
        } else {
            depth += json_is_opener(text[i]) - json_is_closer(text[i]);
        }
    }
    return quoted || depth > 0;
}
