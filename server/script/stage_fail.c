#include "base/secret.h"
#include "script/stage_parts.h"

enum { MAX_MESSAGE_BYTES = 4096 };

static void append_message(buffer *out, const char *text) {
    size_t start = out->length;
    secret_redact(out, text, strlen(text));
    if (out->length > start + MAX_MESSAGE_BYTES) out->length = start + MAX_MESSAGE_BYTES;
    buffer_append_byte(out, '\0');
}

void stage_fail(stage *self, const char *step, const char *script, uint32_t script_line,
                const char *message_text, const char *key, size_t key_length, const char *bytes,
                size_t bytes_length, bool is_fatal) {
    task *work = self->task;
    if (work->state == TASK_NEEDS_TURN) return;
    stage_roll_back(self, self->mark);
    failure facts = {
        .script_line = script_line,
        .key_length = (uint32_t)key_length,
        .has_key = key != NULL,
        .has_origin = self->context.has_origin,
        .is_fatal = is_fatal,
        .is_record = bytes == NULL,
    };
    if (facts.is_record) {
        const record *one = &work->input->records[self->record];
        bytes = work->input->data.data + one->start;
        bytes_length = one->length;
    }
    facts.bytes_length = (uint32_t)bytes_length;
    outlet *to = &work->output.outlets[failure_outlet(&work->output)];
    size_t start = to->data.length;
    buffer_append(&to->data, &facts, sizeof facts);
    append_message(&to->data, step);
    append_message(&to->data, script);
    append_message(&to->data, message_text);
    if (key != NULL) buffer_append(&to->data, key, key_length);
    buffer_append(&to->data, bytes, bytes_length);
    stage_emit(self, to, start);
    // Delivery stops the pipeline; this only saves running on in vain.
    if (is_fatal || self->stops_at_failure) work->state = TASK_HALTED;
}

failure_texts failure_read(item_ref item) {
    failure_texts read = {.step = item_data(item) + sizeof(failure)};
    memcpy(&read.facts, item_data(item), sizeof read.facts);
    read.script = read.step + strlen(read.step) + 1;
    read.message = read.script + strlen(read.script) + 1;
    read.key = read.message + strlen(read.message) + 1;
    read.bytes = read.key + read.facts.key_length;
    return read;
}
