#include "base/secret.h"
#include "script/stage_parts.h"

enum { MAX_MESSAGE_BYTES = 4096 };

static void append_message(buffer *out, const char *text) {
    size_t start = out->length;
    secret_redact(out, text, strlen(text));
    if (out->length > start + MAX_MESSAGE_BYTES) out->length = start + MAX_MESSAGE_BYTES;
    buffer_append_byte(out, '\0');
}

void stage_set_retry(stage *self, int32_t entry, const char *values, size_t length,
                     bool has_companion) {
    message again = {self->context, entry, .has_companion = has_companion};
    self->retry.length = 0;
    buffer_append(&self->retry, &again, sizeof again);
    if (self->context.lineage >= LINEAGE_KEPT) stage_write_lineage(self, &self->retry);
    buffer_append(&self->retry, values, length);
}

// The message is read anew, since the steps may have changed the context that it gave.
static value_reader take_retry(stage *self, message *again) {
    const task *work = self->task;
    size_t length = self->retry.length;
    self->retry.length = 0;
    if (length > 0) {
        memcpy(again, self->retry.data, sizeof *again);
        return (value_reader){self->retry.data + sizeof *again, self->retry.data + length};
    }
    if (work->level == 0 || self->entry < 0) return (value_reader){};
    const char *sent = item_data(work->inbox[self->unit]);
    memcpy(again, sent, sizeof *again);
    return (value_reader){sent + sizeof *again + self->key_length, self->unit_values.end};
}

void stage_fail(stage *self, const char *step, const char *script, uint32_t script_line,
                const char *message_text, const char *key, size_t key_length, const char *bytes,
                size_t bytes_length, bool is_fatal) {
    task *work = self->task;
    message again = {.entry = ENTRY_NONE};
    value_reader values = take_retry(self, &again);
    if (work->state == TASK_NEEDS_TURN || work->state == TASK_ABANDONED) return;
    stage_roll_back(self, self->mark);
    failure facts = {
        .script_line = script_line,
        .key_length = (uint32_t)key_length,
        .values_length = values.at != nullptr ? (uint32_t)(values.end - values.at) : 0,
        .has_key = key != nullptr,
        .has_origin = self->context.has_origin,
        .is_fatal = is_fatal,
        .is_record = bytes == nullptr,
        .again = again,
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
    if (key != nullptr) buffer_append(&to->data, key, key_length);
    buffer_append(&to->data, bytes, bytes_length);
    buffer_append(&to->data, values.at, facts.values_length);
    stage_emit(self, to, start);
    // Delivery stops the pipeline; this only saves running on in vain.
    bool is_replayed = work->news->is_replay && self->record != NO_RECORD;
    if (is_fatal || (self->stops_at_failure && !is_replayed)) work->state = TASK_HALTED;
}

failure_texts failure_read(item_ref item) {
    failure_texts read = {.step = item_data(item) + sizeof(failure)};
    memcpy(&read.facts, item_data(item), sizeof read.facts);
    read.script = read.step + strlen(read.step) + 1;
    read.message = read.script + strlen(read.script) + 1;
    read.key = read.message + strlen(read.message) + 1;
    read.bytes = read.key + read.facts.key_length;
    read.values = read.bytes + read.facts.bytes_length;
    return read;
}
