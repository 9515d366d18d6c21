// One event on its way to a sink, in that sink's format.
#include "client/caller.h"
#include "script/encode_csv.h"
#include "script/sink_form.h"
#include "script/stage_parts.h"

typedef struct proposal {
    uint32_t sink;
    uint32_t serial;
} proposal;

void stage_settle_columns(stage *self, uint32_t serial, bool confirmed) {
    notes kept = {};
    note entry;
    for (size_t cursor = 0; notes_next(&self->proposals, &cursor, &entry);) {
        proposal made;
        memcpy(&made, entry.value, sizeof made);
        if (confirmed == (made.serial < serial)) {
            sink_form_settle(self->forms[made.sink], entry.key, confirmed);
        } else {
            notes_set(&kept, entry.key, entry.value, entry.length);
        }
    }
    notes_free(&self->proposals);
    self->proposals = kept;
}

bool stage_has_lost_proposer(const stage *self) {
    note entry;
    for (size_t cursor = 0; notes_next(&self->proposals, &cursor, &entry);) {
        proposal made;
        memcpy(&made, entry.value, sizeof made);
        const outlet *events = &self->task->output.outlets[made.sink];
        size_t at = 0;
        while (at < events->count && events->items[at].serial != made.serial) at++;
        if (at == events->count) return true;
    }
    return false;
}

// Where there are later levels, earlier batches need this worker, so it cannot simply wait.
static bool take_turn(stage *self) {
    task *work = self->task;
    if (work->has_turn) return true;
    // Earlier batches may need the tickets that this VM holds.
    if (self->caller != nullptr) caller_lend_tickets(self->caller);
    if (self->state != nullptr) {
        stage_ask_for_turn(self);
    } else if (self->host->await_turn(self->host)) {
        work->has_turn = true;
        self->progress++;
    } else {
        work->state = TASK_ABANDONED;
    }
    return work->has_turn || encoder_fail(self->encoder, "earlier events are not yet written");
}

static const cells *infer_columns(stage *self, uint32_t sink, const char *target,
                                  const table_shape *row) {
    sink_form *form = self->forms[sink];
    if (!take_turn(self)) return nullptr;
    const cells *columns = sink_form_columns(form, target, true);
    if (columns != nullptr) return columns;
    cells names = {};
    if (encode_csv_columns(self->encoder, row, &names)) {
        proposal made = {sink, self->task->output.next_serial};
        notes_set(&self->proposals, target != nullptr ? target : "", (const char *)&made,
                  sizeof made);
        columns = sink_form_propose(form, target, &names);
    }
    cells_free(&names);
    return columns;
}

static bool write_row(stage *self, buffer *out, uint32_t sink, const char *target, format kind,
                      lua_value value) {
    sink_form *form = self->forms[sink];
    table_shape row;
    if (!encode_csv_inspect(self->encoder, value, &row)) return false;
    row_style style = {
        .inferred = form->columns.count == 0,
        .filled = form->filled,
        .delimiter = sink_form_delimiter(form, kind),
        .guard_formulas = form->guard_formulas,
    };
    if (row.kind != TABLE_ARRAY || !style.inferred) {
        style.columns = sink_form_columns(form, target, false);
        if (style.columns == nullptr) style.columns = infer_columns(self, sink, target, &row);
        if (style.columns == nullptr) return false;
    }
    return encode_csv_row(self->encoder, out, &row, &style);
}

static bool write_value(stage *self, buffer *out, uint32_t sink, const char *target,
                        write_mode mode) {
    encoder *coder = self->encoder;
    sink_form *form = self->forms[sink];
    lua_value value = encoder_begin(coder, out, mode != WRITE_VALUE);
    format kind = sink_form_format(form, target);
    if (kind == FORMAT_VALUES) {
        coder->drops_classes = true;
        bool is_written = encoder_write_value(coder, out) == ENCODE_DONE;
        coder->drops_classes = false;
        return is_written;
    }
    coder->takes_bytes = form->takes_bytes;
    if (mode == WRITE_VALUE && tag_of(value) == TAG_TABLE &&
        inspect_has_method(coder, object_of(value), coder->to_bytes_key)) {
        coder->result = ENCODE_NEEDS_LUA;
        return false;
    }
    if (mode != WRITE_BYTES && format_has_columns(kind)) {
        return write_row(self, out, sink, target, kind, value);
    }
    bool as_is = mode == WRITE_BYTES || kind == FORMAT_LINES || kind == FORMAT_BYTES;
    if (as_is && tag_of(value) == TAG_STRING) {
        const lua_string *string = object_of(value);
        buffer_append(out, string->text, string->length);
        if (form->wants_envelopes) return true;
        // `to_bytes` may end its own line.
        if (mode == WRITE_BYTES && string->length > 0 && string->text[string->length - 1] == '\n') {
            return true;
        }
    } else if (!encode_json(coder, out, value, false, 0)) {
        return false;
    }
    if (kind != FORMAT_BYTES && !form->wants_envelopes) buffer_append_byte(out, '\n');
    return true;
}

static bool write_wrapped(stage *self, buffer *out, uint32_t sink, const char *target,
                          write_mode mode) {
    buffer_append(out, self->wrapping.data, self->wrapping.length);
    if (self->wraps_tombstone) {
        encoder_begin(self->encoder, out, true);
        return true;
    }
    if (!write_value(self, out, sink, target, mode)) return false;
    if (mode != WRITE_BYTES && format_has_columns(self->forms[sink]->format)) out->length--;
    return true;
}

encode_result stage_write(stage *self, uint32_t sink, const char *target, size_t target_length,
                          write_mode mode) {
    const sink_form *form = self->forms[sink];
    if (target != nullptr && !form->check_target(target, target_length, &self->problem)) {
        encoder_fail(self->encoder, "%s", self->problem.message);
        return ENCODE_FAILED;
    }
    outlet *to = &self->task->output.outlets[sink];
    size_t start = to->data.length;
    buffer_reserve(&to->data, 0); // so that even an empty event has an address
    if (!(form->wants_envelopes ? write_wrapped : write_value)(self, &to->data, sink, target,
                                                               mode) ||
        !encoder_check_outlet(self->encoder, &to->data)) {
        to->data.length = start;
        return self->encoder->result;
    }
    uint32_t kept_target = outlet_keep_target(to, target);
    stage_emit(self, to, start)->target = kept_target;
    return ENCODE_DONE;
}
