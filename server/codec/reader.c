#include "codec/reader.h"

#include <stdlib.h>

#include "base/memory.h"

// Up to here, lines that are passed over are counted, so that later ones have their numbers.
enum { COUNTED_BYTES = 16 << 20 };
enum { GUESSED_RECORD_BYTES = 32 };

struct reader {
    const read_settings *settings;
    char *name;
    intake input;
    framer *cutter;
    frame_end end;
    uint64_t size;
    uint64_t records_left;
    uint64_t stop_offset;
    uint64_t head; // what the first place says of the text before it
    uint64_t tail;
    uint64_t layout;
    uint64_t skip;
    uint64_t unchecked;  // bytes of that text that have yet to be seen
    size_t record_bytes; // on average, in the last batch
    bool head_is_stale;
    bool has_backlog; // the framer may hold whole records, for which the last batch had no room
};

static uint64_t hash_layout(const read_settings *settings) {
    const framing *given = &settings->framing;
    buffer text = {};
    buffer_printf(&text, "%s %d %d %d %llu", format_name(settings->kind),
                  given->multiline != nullptr, given->delimiter, given->headerless,
                  (unsigned long long)given->header_line);
    for (size_t i = 0; i < given->names.count; i++) {
        size_t length;
        const char *name = cells_get(&given->names, i, &length);
        buffer_printf(&text, " %zu:%.*s", length, (int)length, name);
    }
    uint64_t hash = fingerprint_hash(0, text.data, text.length);
    buffer_free(&text);
    return hash;
}

read_place read_place_start(const read_settings *settings, const char *name) {
    format kind = settings->kind != FORMAT_AUTO ? settings->kind : format_of_path(name);
    const framing *given = &settings->framing;
    bool is_table = given->delimiter != '\0' || given->headerless || given->header_line != 0 ||
                    given->names.count > 0;
    // Whoever gives the options of a table for "data.txt" means it to be read as one.
    if (is_table && (kind == FORMAT_AUTO || kind == FORMAT_LINES)) kind = FORMAT_CSV;
    return (read_place){.frame = frame_start(kind), .layout = hash_layout(settings)};
}

void read_place_copy(read_place *self, const read_place *from) {
    frame_state frame = self->frame;
    frame_state_copy(&frame, &from->frame);
    *self = *from;
    self->frame = frame;
}

static intake open_intake(const read_settings *settings, const char *name, format kind, int fd) {
    decoder *decoding =
        decoder_new(compression_of_path(name), settings->encoding, kind != FORMAT_BYTES);
    return (intake){.fd = fd, .decoding = decoding};
}

// Goes back to the start of the input, with the framer at `state`.
static void rewind_to(reader *self, const frame_state *state) {
    framer *former = self->cutter;
    self->cutter = framer_new(state, &self->settings->framing, self->name);
    self->unchecked = state->offset;
    decoder_free(self->input.decoding);
    self->input = open_intake(self->settings, self->name, state->kind, self->input.fd);
    framer_free(former);
}

// The script now reads the file in another way, so the framer must see it from the start again.
static void adopt_layout(reader *self) {
    read_place start = read_place_start(self->settings, self->name);
    if (start.layout == self->layout) return;
    const frame_state *reached = framer_state(self->cutter);
    start.frame.from = reached->from > reached->offset ? reached->from : reached->offset;
    self->layout = start.layout;
    rewind_to(self, &start.frame);
}

reader *reader_new(const read_settings *settings, const char *name, int fd,
                   const read_place *from) {
    reader *self = memory_zeroed(1, sizeof *self);
    *self = (reader){
        .settings = settings,
        .name = text_copy(name),
        .input.fd = fd,
        .record_bytes = GUESSED_RECORD_BYTES,
        .records_left = UINT64_MAX,
        .stop_offset = UINT64_MAX,
        .head = from->head,
        .tail = from->tail,
        .layout = from->layout,
        .skip = from->skip,
    };
    rewind_to(self, &from->frame);
    if (self->unchecked == 0) adopt_layout(self);
    return self;
}

void reader_free(reader *self) {
    if (self == nullptr) return;
    decoder_free(self->input.decoding);
    framer_free(self->cutter);
    free(self->name);
    free(self);
}

void reader_expect(reader *self, uint64_t size, frame_end end) {
    self->size = size;
    self->end = end;
    self->head_is_stale = size != INTAKE_STREAM && self->input.at > 0;
}

void reader_bound(reader *self, uint64_t records, uint64_t offset) {
    self->records_left = records;
    self->stop_offset = offset;
}

static reader_result explain(const reader *self, intake_result result, error *err) {
    if (result == INTAKE_DISTURBED) return self->unchecked > 0 ? READER_FOREIGN : READER_DISTURBED;
    error_wrap(err, "%s", self->name);
    return READER_FAILED;
}

static bool went_well(intake_result result) {
    return result == INTAKE_MORE || result == INTAKE_DRY;
}

static reader_result cut(reader *self, batch *out, frame_end end, error *err) {
    const frame_state *state = framer_state(self->cutter);
    if (state->phase == PHASE_DONE && out->data.length > 0) return READER_FOREIGN;
    // A file that is one event is taken to be whole once nothing has been added for a while.
    if (state->kind == FORMAT_BYTES && end == FRAME_QUIET && self->size != INTAKE_STREAM &&
        out->data.length > 0) {
        end = FRAME_PAUSE;
    }
    bool is_small =
        out->wanted != 0 && out->wanted < self->records_left && self->size != INTAKE_STREAM;
    framer_bound(self->cutter, is_small ? out->wanted : self->records_left, self->stop_offset);
    if (!framer_cut(self->cutter, out, end, err)) return READER_FAILED;
    self->records_left -= out->count;
    self->has_backlog = is_small && batch_has_enough(out);
    if (out->count > 0) self->record_bytes = out->data.length / out->count + 1;
    framer_bound(self->cutter, self->records_left, self->stop_offset);
    return framer_at_bound(self->cutter) ? READER_ENDED : READER_MORE;
}

// Plain text is checked where it lies. Other text has to be decoded again, up to the place.
static reader_result find_place(reader *self, batch *out, error *err) {
    fingerprint *print = framer_fingerprint(self->cutter);
    buffer *text = &out->data;
    text->length = 0;
    size_t wanted = self->input.at == 0 ? FINGERPRINT_HEAD_BYTES : BATCH_TARGET_BYTES;
    intake_result result = intake_pull(&self->input, text, wanted, err);
    if (went_well(result) && self->input.decoding == nullptr) {
        result = intake_jump(&self->input, self->unchecked, err);
        if (!went_well(result)) return explain(self, result, err);
        *print = self->input.print;
        self->unchecked = text->length = 0;
    } else if (!went_well(result)) {
        return explain(self, result, err);
    } else if (text->length > 0) {
        size_t seen = text->length < self->unchecked ? text->length : (size_t)self->unchecked;
        fingerprint_add(print, text->data, seen);
        memmove(text->data, text->data + seen, text->length -= seen);
        self->unchecked -= seen;
    }
    bool has_head = self->unchecked == 0 || print->head_length == FINGERPRINT_HEAD_BYTES;
    if (has_head && print->head != self->head) return READER_FOREIGN;
    if (self->unchecked > 0) {
        if (result == INTAKE_MORE) return READER_MORE;
        return decoder_is_holding(self->input.decoding) ? READER_DRY : READER_FOREIGN;
    }
    if (fingerprint_tail(print) != self->tail) return READER_FOREIGN;
    adopt_layout(self);
    return self->input.at == 0 ? READER_MORE : cut(self, out, FRAME_MORE, err);
}

// Lines can be entered anywhere: the one that is cut in two starts too early, and is passed over.
static intake_result jump_ahead(reader *self, error *err) {
    frame_state state = *framer_state(self->cutter);
    uint64_t target = state.from < self->size ? state.from : self->size;
    bool by_line = state.kind == FORMAT_JSONL || state.kind == FORMAT_LINES;
    if (!by_line || self->input.decoding != nullptr || self->size == INTAKE_STREAM ||
        target <= self->input.at + COUNTED_BYTES) {
        return INTAKE_MORE;
    }
    intake_result result = intake_jump(&self->input, target - 1, err);
    if (result != INTAKE_MORE) return result;
    state = (frame_state){.kind = state.kind, .offset = target - 1, .from = state.from};
    framer_free(self->cutter);
    self->cutter = framer_new(&state, &self->settings->framing, self->name);
    *framer_fingerprint(self->cutter) = self->input.print;
    return INTAKE_MORE;
}

// How much text the stored bytes to skip hold is known only once they have been decoded.
static reader_result skip_stored(reader *self, batch *out, error *err) {
    if (self->skip < self->size) self->input.size = self->skip;
    self->input.complete = false;
    framer_pass_over(self->cutter, UINT64_MAX);
    framer_begin(self->cutter, out);
    intake_result result = intake_pull(&self->input, &out->data, BATCH_TARGET_BYTES, err);
    if (!went_well(result)) return explain(self, result, err);
    reader_result outcome = cut(self, out, FRAME_MORE, err);
    if (result == INTAKE_DRY || self->input.decoding == nullptr) {
        uint64_t decoded = framer_state(self->cutter)->offset + framer_pending(self->cutter);
        framer_pass_over(self->cutter, result == INTAKE_DRY ? decoded : self->input.size);
        self->skip = 0;
    }
    return outcome;
}

// What is taken from a stream and then held back would be lost in a stop, so less is taken.
static size_t bytes_to_pull(const reader *self, const batch *out) {
    bool is_small = self->size == INTAKE_STREAM && out->wanted != 0 &&
                    out->wanted < BATCH_TARGET_BYTES / self->record_bytes;
    return is_small ? out->wanted * self->record_bytes : BATCH_TARGET_BYTES;
}

reader_result reader_read(reader *self, batch *out, error *err) {
    self->input.size = self->size;
    self->input.complete = self->end >= FRAME_PAUSE;
    intake_result result = self->head_is_stale ? intake_check_head(&self->input, err) : INTAKE_MORE;
    self->head_is_stale = false;
    if (!went_well(result)) return explain(self, result, err);
    if (self->unchecked > 0) return find_place(self, out, err);
    if (self->skip > 0) return skip_stored(self, out, err);
    if (self->has_backlog) {
        framer_begin(self->cutter, out);
        return cut(self, out, FRAME_MORE, err);
    }

    result = jump_ahead(self, err);
    if (!went_well(result)) return explain(self, result, err);
    uint64_t before = self->input.at;
    framer_begin(self->cutter, out);
    result = intake_pull(&self->input, &out->data, bytes_to_pull(self, out), err);
    if (!went_well(result)) return explain(self, result, err);
    if (self->size == INTAKE_STREAM && self->input.at > before) self->end = FRAME_MORE;
    if (result == INTAKE_MORE) return cut(self, out, FRAME_MORE, err);

    bool mid_frame = self->input.decoding != nullptr && decoder_is_holding(self->input.decoding);
    frame_end end = self->input.ended ? FRAME_END : self->end;
    reader_result outcome = cut(self, out, mid_frame ? FRAME_MORE : end, err);
    if (outcome != READER_MORE || self->has_backlog) return outcome;
    return self->input.ended ? READER_ENDED : READER_DRY;
}

bool reader_place(reader *self, read_place *out) {
    if (self->unchecked > 0) return false;
    const fingerprint *print = framer_fingerprint(self->cutter);
    frame_state_copy(&out->frame, framer_state(self->cutter));
    out->head = print->head;
    out->tail = fingerprint_tail(print);
    out->layout = self->layout;
    out->skip = self->skip;
    return true;
}

const intake *reader_intake(const reader *self) {
    return &self->input;
}

bool reader_is_holding(const reader *self) {
    const decoder *decoding = self->input.decoding;
    return framer_is_holding(self->cutter) || (decoding != nullptr && decoder_is_holding(decoding));
}

void reader_peek(const read_settings *settings, const char *name, int fd, uint64_t size,
                 buffer *out) {
    intake input = open_intake(settings, name, read_place_start(settings, name).frame.kind, fd);
    input.size = size;
    error ignored; // reading the file meets it again
    intake_result result = INTAKE_MORE;
    while (result == INTAKE_MORE && out->length < FINGERPRINT_HEAD_BYTES) {
        result = intake_pull(&input, out, FINGERPRINT_HEAD_BYTES, &ignored);
    }
    decoder_free(input.decoding);
}
