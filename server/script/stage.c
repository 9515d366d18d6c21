#include "script/stage.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/secret.h"
#include "codec/json_row.h"

// Steps can multiply their input, so output past this is delivered before the batch is done.
enum { EARLY_DELIVERY_BYTES = 2 * 1024 * 1024, MAX_MESSAGE_BYTES = 4096 };

void stage_init(stage *self) {
    *self = (stage){.scanner = json_scanner_new()};
}

void stage_free(stage *self) {
    json_scanner_free(self->scanner);
    cells_free(&self->row);
    notes_free(&self->proposals);
}

void stage_begin(stage *self, const batch *input, output *made) {
    self->input = input;
    self->output = made;
    self->read_ms = (double)clock_wall_ms();
    self->next = 0;
    self->has_turn = false;
    self->halted = false;
}

// From here on, the records taken so far cannot be taken back.
static inline void settle(stage *self) {
    document_clear(self->document);
    if (self->proposals.packed.length > 0) stage_settle_columns(self, true);
    if (self->output->bytes > EARLY_DELIVERY_BYTES && self->next < self->input->count &&
        !self->halted) {
        self->has_turn = true;
        self->halted = !self->host->deliver_early(self->host, self->next);
    }
}

bool stage_open_stretch(stage *self, uint32_t count, bool holding) {
    settle(self);
    uint32_t left = (uint32_t)self->input->count - self->next;
    self->stretch_start = self->next;
    self->stretch_end = self->next + (count < left ? count : left);
    self->holding = holding;
    return left > 0 && !self->halted;
}

void stage_rewind(stage *self) {
    output_drop_events(self->output, self->stretch_start);
    output_drop_failures(self->output, self->stretch_start);
    self->record = self->stretch_start;
    stage_settle_columns(self, false);
    self->next = self->stretch_start;
    self->halted = false;
}

static uint32_t decode(stage *self, const char *bytes, const record *one) {
    const batch *input = self->input;
    json_document *json = &self->document->json;
    if (input->format == FORMAT_JSONL) {
        json->text = input->data.data;
        return json_parse(json, self->scanner, one->start, one->length, &self->problem);
    }
    if (input->format == FORMAT_JSON) {
        return json_parse_copy(json, self->scanner, bytes, one->length, &self->problem);
    }
    if (!csv_split(&self->row, bytes, one->length, input->delimiter, &self->problem)) return 0;
    return json_add_row(json, &self->row, &input->columns, &self->problem);
}

found stage_next(stage *self, bool as_bytes) {
    const batch *input = self->input;
    document *value = self->document;
    for (;;) {
        if (!self->holding) settle(self);
        if (self->next == self->stretch_end || self->halted) return FOUND_NOTHING;
        self->record = self->next++;
        const record *one = &input->records[self->record];
        const char *bytes = input->data.data + one->start;
        if (one->problem != 0) {
            stage_fail(self, "read", "", 0, input->problems.data + one->problem - 1, NULL, 0);
        } else if (input->format == FORMAT_AUTO) {
            value->number = (double)one->offset;
            return FOUND_NUMBER;
        } else if (as_bytes || input->format == FORMAT_LINES || input->format == FORMAT_BYTES) {
            value->text = bytes;
            value->length = (int32_t)one->length;
            return FOUND_STRING;
        } else {
            uint32_t root = decode(self, bytes, one);
            if (root != 0) return document_read(value, root);
            stage_fail(self, "decode", "", 0, self->problem.message, NULL, 0);
        }
    }
}

static size_t keep_text(buffer *texts, const char *text) {
    size_t start = texts->length;
    secret_redact(texts, text, strlen(text));
    if (texts->length > start + MAX_MESSAGE_BYTES) texts->length = start + MAX_MESSAGE_BYTES;
    buffer_append_byte(texts, '\0');
    return start;
}

void stage_fail(stage *self, const char *step, const char *script, uint32_t script_line,
                const char *message, const char *bytes, size_t bytes_length) {
    output *out = self->output;
    buffer *texts = &out->failure_text;
    output_drop_events(out, self->record);
    stage_settle_columns(self, false);
    if (bytes == NULL) {
        const record *one = &self->input->records[self->record];
        bytes = self->input->data.data + one->start;
        bytes_length = one->length;
    }
    out->failures =
        memory_grow(out->failures, &out->failure_capacity, out->failure_count + 1, sizeof(failure));
    failure *added = &out->failures[out->failure_count++];
    *added = (failure){.record = self->record, .script_line = script_line};
    added->step = keep_text(texts, step);
    added->script = keep_text(texts, script);
    added->message = keep_text(texts, message);
    added->bytes = texts->length;
    added->bytes_length = bytes_length;
    buffer_append(texts, bytes, bytes_length);
    out->bytes += texts->length - added->step;
    // Delivery decides whether the pipeline stops; this only saves running on in vain.
    if (out->failure_count >= self->max_failures) {
        uint32_t first = out->failures[out->failure_count - self->max_failures].record;
        self->halted |= self->record - first + 1 == self->max_failures;
    }
}
