#include "codec/framer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "codec/frame_step.h"

// Held bytes up to this many are copied, so that a batch keeps its own warm buffer. More than this
// change hands with their buffer, so that a long record is not copied once for each read.
enum { COPY_BYTES = 64 << 10 };
// Room for a record's line end, so that dropping starts only when it is surely over the limit.
enum { DROP_MARGIN_BYTES = 1024 };

static const framing DEFAULTS = {};
static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

frame_state frame_start(format kind) {
    return (frame_state){.kind = kind, .line = kind == FORMAT_BYTES ? 0 : 1};
}

void frame_state_copy(frame_state *self, const frame_state *from) {
    cells columns = self->columns;
    cells_copy(&columns, &from->columns);
    *self = *from;
    self->columns = columns;
}

framer *framer_new(const frame_state *state, const framing *settings, const char *name) {
    framer *self = memory_zeroed(1, sizeof *self);
    self->settings = settings != nullptr ? settings : &DEFAULTS;
    self->name = text_copy(name);
    self->max_event = self->settings->max_event;
    if (self->max_event == 0) self->max_event = FRAME_DEFAULT_MAX_EVENT;
    framer_bound(self, UINT64_MAX, UINT64_MAX);
    frame_state_copy(&self->state, state);
    return self;
}

void framer_free(framer *self) {
    if (self == nullptr) return;
    cells_free(&self->state.columns);
    buffer_free(&self->held);
    free(self->name);
    free(self);
}

void framer_bound(framer *self, uint64_t records, uint64_t offset) {
    self->records_left = records;
    self->stop_offset = offset;
}

bool framer_at_bound(const framer *self) {
    return self->records_left == 0 || self->state.offset >= self->stop_offset;
}

void framer_pass_over(framer *self, uint64_t offset) {
    self->state.from = offset;
}

const frame_state *framer_state(const framer *self) {
    return &self->state;
}

fingerprint *framer_fingerprint(framer *self) {
    return &self->print;
}

uint64_t framer_pending(const framer *self) {
    return self->held.length + self->scan.dropped;
}

bool framer_is_holding(const framer *self) {
    frame_phase phase = self->state.phase;
    return self->held.length > 0 || (phase >= PHASE_ARRAY_OPENED && phase < PHASE_ARRAY_CLOSED);
}

bool frame_skip(framer *self, size_t taken, uint64_t lines) {
    self->at += taken;
    self->state.offset += taken + self->scan.dropped;
    if (self->state.line != 0) self->state.line += lines;
    self->scan = (frame_scan){};
    return true;
}

static void reject_too_long(framer *self, record *added) {
    error why;
    error_set(&why, "the event is longer than `max_event` (%zu bytes); only its start is kept here",
              self->max_event);
    if (added->length > FRAME_EXCERPT_BYTES) added->length = FRAME_EXCERPT_BYTES;
    batch_reject_last(self->out, why.message);
}

bool frame_emit(framer *self, size_t length, size_t taken, uint64_t lines, const char *problem) {
    if (self->state.offset >= self->state.from) {
        record *added =
            batch_add(self->out, self->at, length, self->state.offset, self->state.line);
        self->records_left--;
        if (frame_is_too_long(self, length)) {
            reject_too_long(self, added);
        } else if (problem != nullptr) {
            batch_reject_last(self->out, problem);
        }
    }
    return frame_skip(self, taken, lines);
}

static frame_step *step_for(const framer *self) {
    switch (self->state.kind) {
    case FORMAT_JSONL:
        return frame_json_line;
    case FORMAT_CSV:
    case FORMAT_TSV:
        return frame_csv;
    case FORMAT_LINES:
        return self->settings->multiline != nullptr ? frame_multiline : frame_line;
    case FORMAT_BYTES:
        return frame_whole;
    default:
        return self->state.phase == PHASE_LINES ? frame_json_line : frame_json;
    }
}

// Files that were joined have a byte-order mark wherever one of them began.
static bool take_step(framer *self) {
    const char *text = self->out->data.data + self->at;
    size_t length = self->out->data.length - self->at;
    if (length > 0 && text[0] == BYTE_ORDER_MARK[0] && self->state.kind != FORMAT_BYTES) {
        size_t size = sizeof BYTE_ORDER_MARK - 1;
        if (memcmp(text, BYTE_ORDER_MARK, length < size ? length : size) == 0) {
            if (length >= size) return frame_skip(self, size, 0);
            if (self->end != FRAME_END) return false;
        }
    }
    return step_for(self)(self, text, length);
}

// Keeps the excerpt for the dead letter, and enough at the far end for the fingerprint.
static void drop_middle(framer *self, buffer *data) {
    frame_scan *scan = &self->scan;
    size_t limit = self->max_event > FRAME_EXCERPT_BYTES ? self->max_event : FRAME_EXCERPT_BYTES;
    size_t kept = FRAME_EXCERPT_BYTES + FINGERPRINT_TAIL_BYTES;
    if (scan->fallback.length != 0 || scan->scanned <= kept) return;
    if (scan->scanned + scan->dropped <= limit + DROP_MARGIN_BYTES) return;
    size_t surplus = scan->scanned - kept;
    char *gap = data->data + self->at + FRAME_EXCERPT_BYTES;
    memmove(gap, gap + surplus, (size_t)(data->data + data->length - gap) - surplus);
    data->length -= surplus;
    scan->scanned -= surplus;
    scan->dropped += surplus;
}

static void swap_buffers(buffer *a, buffer *b) {
    buffer former = *a;
    *a = *b;
    *b = former;
}

void framer_begin(framer *self, batch *out) {
    out->data.length = 0;
    if (self->held.length > COPY_BYTES) {
        swap_buffers(&self->held, &out->data);
    } else {
        buffer_append(&out->data, self->held.data, self->held.length);
    }
    buffer_reset(&self->held, 2 * COPY_BYTES);
}

static void hold_rest(framer *self, buffer *data) {
    if (self->at == 0 && data->length > COPY_BYTES && self->out->count == 0) {
        swap_buffers(&self->held, data);
    } else {
        buffer_append(&self->held, data->data + self->at, data->length - self->at);
    }
    data->length = self->at;
}

static void describe_batch(const frame_state *state, batch *out) {
    out->format = state->kind;
    if (state->kind == FORMAT_AUTO) {
        out->format = state->phase == PHASE_LINES ? FORMAT_JSONL : FORMAT_JSON;
    }
    out->delimiter = state->dialect.delimiter;
    cells_copy(&out->columns, &state->columns);
}

bool framer_cut(framer *self, batch *out, frame_end end, error *err) {
    buffer_reserve(&out->data, 0); // so that even no bytes have an address
    self->out = out;
    self->at = 0;
    self->end = end;
    self->err = err;
    while (!framer_at_bound(self) && take_step(self)) continue;
    if (self->failed) return false;
    drop_middle(self, &out->data);
    fingerprint_add(&self->print, out->data.data, self->at);
    hold_rest(self, &out->data);
    describe_batch(&self->state, out);
    // Records are changed only now, because the fingerprint is that of the bytes as they came.
    if (step_for(self) == frame_multiline) frame_drop_returns(out);
    if (self->state.dialect.spaced) frame_drop_spaces(out);
    return true;
}

bool frame_all(batch *out, format kind, const framing *settings, error *err) {
    if (out->data.length > UINT32_MAX) return error_set(err, "the text is longer than 4 GiB");
    frame_state start = frame_start(kind);
    framer *cutter = framer_new(&start, settings, "the input");
    bool framed = framer_cut(cutter, out, FRAME_END, err);
    framer_free(cutter);
    return framed;
}
