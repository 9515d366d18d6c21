// A sound value ends where its brackets balance. A broken one has no such end, so layout decides:
// it ends before the next line that is indented no deeper and looks like the start of a value, or,
// in an array written on one line, before what looks like the next element.
#include "codec/frame_value.h"

enum {
    TRACKED_DEPTH = 64,
    LOOKAHEAD_BYTES = 256,
    // Going back costs a second scan. Lines that all stay open must not pay for it without limit.
    MAX_UNINDENTED_DEPTH = 256,
};

static const char NO_QUOTE[] = "invalid JSON: a string has no closing quote";
static const char NO_BRACKET[] = "invalid JSON: a closing bracket or a comma is missing";
static const char WRONG_BRACKET[] = "invalid JSON: the brackets do not match";
static const char STRAY_TEXT[] = "invalid JSON: there is text that is no value, or follows one";
static const char CUT_SHORT[] = "invalid JSON: the input ends in the middle of a value";

typedef enum verdict { GO_ON, NEED_MORE, FOUND } verdict;

// One call's work. It is a local copy, so that the compiler can keep it in registers.
typedef struct walk {
    frame_scan scan;
    const char *text;
    size_t length;
    size_t base_indent;
    size_t max_fallback; // a longer record has lost its middle, or soon will
    frame_end end;
    bool in_array;
    json_extent *out;
} walk;

static const bool ENDS_WORD[256] = {
    [' '] = true, ['\n'] = true, ['\r'] = true, ['\t'] = true, ['"'] = true,
    [','] = true, ['['] = true,  [']'] = true,  ['{'] = true,  ['}'] = true,
};
static const bool SPECIAL_IN_STRING[256] = {['"'] = true, ['\\'] = true, ['\n'] = true};

static verdict end_here(walk *self) {
    const frame_scan *scan = &self->scan;
    *self->out = (json_extent){scan->scanned, scan->lines, scan->json.indent, scan->json.problem};
    return FOUND;
}

static bool may_go_back(const walk *self) {
    return self->scan.scanned + self->scan.dropped <= self->max_fallback;
}

static verdict find_fault(walk *self, const char *problem) {
    frame_scan *scan = &self->scan;
    if (scan->json.problem == nullptr) scan->json.problem = problem;
    if (scan->fallback.length == 0 || !may_go_back(self)) return GO_ON;
    const char *cause = scan->fallback.lines == scan->lines ? scan->json.problem : NO_BRACKET;
    *self->out =
        (json_extent){scan->fallback.length, scan->fallback.lines, scan->fallback.indent, cause};
    return FOUND;
}

static bool is_inside(const walk *self, bool object) {
    size_t depth = self->scan.json.depth;
    if (depth == 0 || depth > TRACKED_DEPTH) return false;
    return (self->scan.json.objects >> (depth - 1) & 1) == object;
}

static bool is_scalar(const char *word, size_t length) {
    if (length == 4 && (memcmp(word, "true", 4) == 0 || memcmp(word, "null", 4) == 0)) return true;
    if (length == 5 && memcmp(word, "false", 5) == 0) return true;
    for (size_t i = 0; i < length; i++) {
        if (word[i] == '\0' ||
            strchr(i == 0 ? "-0123456789" : "+-.0123456789Ee", word[i]) == nullptr) {
            return false;
        }
    }
    return length > 0;
}

// The brackets balance. It is a value, and no fragment, if nothing odd follows it on its line.
static verdict check_what_follows(walk *self) {
    const char *text = self->text;
    size_t at = self->scan.scanned;
    size_t limit = self->length - at > LOOKAHEAD_BYTES ? at + LOOKAHEAD_BYTES : self->length;
    if (self->in_array && at < limit && text[at] == ',') return end_here(self);
    while (at < limit && text[at] != '\n' && json_is_blank(text[at])) at++;
    size_t word = at;
    while (at < limit && !ENDS_WORD[(unsigned char)text[at]]) at++;
    bool bare = !ENDS_WORD[(unsigned char)text[0]];
    if (at == self->length) {
        bool may_grow = at > word || (bare && at == self->scan.scanned);
        if (self->end == FRAME_MORE || (self->end == FRAME_QUIET && may_grow)) return NEED_MORE;
        if (bare && self->in_array && at == self->scan.scanned) return NEED_MORE;
    }
    if (word == limit || text[word] == '\n') return end_here(self);
    if (self->in_array && (text[word] == ',' || text[word] == ']')) return end_here(self);
    bool value_follows =
        json_is_opener(text[word]) || text[word] == '"' || is_scalar(text + word, at - word);
    if (value_follows && (!bare || is_scalar(text, self->scan.scanned))) return end_here(self);
    self->scan.json.problem = STRAY_TEXT;
    self->scan.fallback.length = 0;
    return GO_ON;
}

static verdict walk_string(walk *self) {
    frame_scan *scan = &self->scan;
    size_t at = scan->scanned;
    while (at < self->length && !SPECIAL_IN_STRING[(unsigned char)self->text[at]]) at++;
    scan->scanned = at;
    if (at == self->length) return NEED_MORE;
    if (self->text[at] == '\\') {
        if (at + 1 == self->length) return NEED_MORE;
        scan->scanned += self->text[at + 1] == '\n' ? 1 : 2;
        return GO_ON;
    }
    scan->quoted = false;
    if (self->text[at] == '\n') return find_fault(self, NO_QUOTE);
    scan->scanned++;
    return GO_ON;
}

static bool may_start_record(const walk *self, char byte) {
    size_t indent = self->scan.json.indent;
    if (indent > self->base_indent) return false;
    if (self->in_array && byte == ']') return indent < self->base_indent || !is_inside(self, false);
    if (json_is_opener(self->text[0])) {
        if (self->in_array) return byte == self->text[0];
        if (self->scan.json.laid_out) return json_is_opener(byte);
    }
    return !json_is_closer(byte) && byte != ',';
}

static verdict walk_line_start(walk *self, char byte) {
    frame_scan *scan = &self->scan;
    scan->json.line_start = false;
    if (!may_start_record(self, byte)) return GO_ON;
    if (scan->json.problem != nullptr) return end_here(self);
    if (scan->fallback.length == 0 && may_go_back(self)) {
        scan->fallback = (frame_fallback){scan->scanned, scan->lines, scan->json.indent};
    }
    return scan->json.depth > MAX_UNINDENTED_DEPTH ? find_fault(self, NO_BRACKET) : GO_ON;
}

static verdict walk_opener(walk *self, char byte) {
    frame_scan *scan = &self->scan;
    char last = scan->json.last;
    bool for_a_name = last == ',' && is_inside(self, true);
    if (scan->json.depth > 0 && (for_a_name || (last != ',' && last != ':' && last != '['))) {
        if (find_fault(self, NO_BRACKET) == FOUND) return FOUND;
        bool level = scan->lines == 0 || scan->json.indent <= self->base_indent + 1;
        if (self->in_array && for_a_name && scan->json.depth == 1 && level) return end_here(self);
    }
    if (scan->json.depth < TRACKED_DEPTH) {
        uint64_t bit = (uint64_t)1 << scan->json.depth;
        scan->json.objects = (scan->json.objects & (bit - 1)) | (byte == '{' ? bit : 0);
    }
    scan->json.depth++;
    return GO_ON;
}

static verdict walk_closer(walk *self, char byte) {
    frame_scan *scan = &self->scan;
    if (scan->json.depth == 0 || is_inside(self, byte != '}')) {
        if (find_fault(self, WRONG_BRACKET) == FOUND) return FOUND;
        while (scan->json.depth > 1 && is_inside(self, byte != '}')) scan->json.depth--;
    }
    if (scan->json.depth > 0) scan->json.depth--;
    return GO_ON;
}

static void walk_blank(frame_scan *scan, char byte) {
    if (byte == '\n') {
        if (scan->lines++ == 0) {
            scan->json.laid_out = scan->json.depth == 1 && json_is_opener(scan->json.last) &&
                                  scan->json.problem == nullptr;
        }
        scan->json.indent = 0;
        scan->json.line_start = true;
    } else if (scan->json.line_start) {
        scan->json.indent++;
    }
}

static verdict walk_token(walk *self, char byte) {
    frame_scan *scan = &self->scan;
    if (scan->json.line_start && walk_line_start(self, byte) == FOUND) return FOUND;
    if (scan->json.depth == 0 && (byte == ',' || byte == ']')) {
        if (self->in_array) return end_here(self);
        if (find_fault(self, STRAY_TEXT) == FOUND) return FOUND;
    }
    if (json_is_opener(byte) && walk_opener(self, byte) == FOUND) return FOUND;
    if (json_is_closer(byte) && walk_closer(self, byte) == FOUND) return FOUND;
    scan->quoted = byte == '"';
    scan->json.last = byte;
    scan->scanned++;
    return GO_ON;
}

static verdict walk_on(walk *self) {
    frame_scan *scan = &self->scan;
    if (scan->quoted) return walk_string(self);
    bool at_end = scan->scanned == self->length;
    if (scan->json.depth == 0 && scan->scanned > 0 && scan->json.problem == nullptr) {
        bool in_word = !ENDS_WORD[(unsigned char)scan->json.last] && !at_end &&
                       !ENDS_WORD[(unsigned char)self->text[scan->scanned]];
        if (!in_word) return check_what_follows(self);
    }
    if (at_end) return NEED_MORE;
    char byte = self->text[scan->scanned];
    if (!json_is_blank(byte)) return walk_token(self, byte);
    walk_blank(scan, byte);
    scan->scanned++;
    return GO_ON;
}

// The bytes ran out first.
static bool give_up(walk *self) {
    frame_scan *scan = &self->scan;
    if (self->end == FRAME_END) {
        scan->scanned = self->length;
        if (find_fault(self, CUT_SHORT) == FOUND) return true;
        end_here(self);
        self->out->truncated = true;
        return true;
    }
    if (!may_go_back(self)) scan->fallback.length = 0;
    bool broken_line =
        scan->json.problem != nullptr && scan->json.line_start && !scan->json.laid_out;
    return self->end != FRAME_MORE && broken_line && !self->in_array && end_here(self) == FOUND;
}

bool frame_value(framer *self, const char *text, size_t length, bool in_array, json_extent *out) {
    walk run = {
        .scan = self->scan,
        .text = text,
        .length = length,
        .base_indent = self->state.indent,
        .max_fallback =
            self->max_event > FRAME_EXCERPT_BYTES ? self->max_event : FRAME_EXCERPT_BYTES,
        .end = self->end,
        .in_array = in_array,
        .out = out,
    };
    verdict result;
    do result = walk_on(&run);
    while (result == GO_ON);
    if (result == FOUND || give_up(&run)) return true;
    self->scan = run.scan;
    return false;
}
