// An event's envelope and lineage, on their way from a source to `meta`, state and sinks.
#include "script/sink_form.h"
#include "script/stage_parts.h"

// In `lineages`, each has its length in front.
int32_t stage_keep_lineage(stage *self, const char *bytes, uint32_t length) {
    if (length == 0) return LINEAGE_NONE;
    size_t start = self->lineages.length;
    buffer_append(&self->lineages, &length, sizeof length);
    buffer_append(&self->lineages, bytes, length);
    return LINEAGE_KEPT + (int32_t)start;
}

static void open_own_envelope(stage *self) {
    const batch *input = self->task->input;
    batch_envelope(input, &input->records[self->record], &self->envelope);
}

// A record's own is spelled out only here, so an event that passes straight through pays once.
static value_reader read_own_lineage(stage *self) {
    const buffer *queue = &self->task->input->partition;
    buffer *out = &self->own_lineage;
    open_own_envelope(self);
    uint64_t eid = self->envelope.eid;
    if (eid == 0) return (value_reader){};
    out->length = 0;
    lineage_add(out, &(lineage_span){queue->data, (uint32_t)queue->length, eid, eid, 1});
    return (value_reader){out->data, out->data + out->length};
}

value_reader stage_read_lineage(stage *self, int32_t lineage) {
    if (lineage == LINEAGE_NONE) return (value_reader){};
    if (lineage == LINEAGE_OWN) return read_own_lineage(self);
    uint32_t length;
    const char *kept = self->lineages.data + (lineage - LINEAGE_KEPT);
    memcpy(&length, kept, sizeof length);
    return (value_reader){kept + sizeof length, kept + sizeof length + length};
}

int32_t stage_add_lineage(stage *self, int32_t lineage) {
    const row_header *row = &self->header;
    if (row->lineage_length == 0) return lineage;
    buffer *merged = &self->merged_lineage;
    merged->length = 0;
    lineage_merge(merged, stage_read_lineage(self, lineage),
                  (value_reader){row->lineage, row->lineage + row->lineage_length});
    return stage_keep_lineage(self, merged->data, (uint32_t)merged->length);
}

void stage_describe(stage *self) {
    envelope *facts = &self->envelope;
    if (self->context.lineage != LINEAGE_OWN) *facts = (envelope){};
    value_reader lineage = stage_read_lineage(self, self->context.lineage);
    facts->lineage = lineage.at;
    facts->lineage_length = (uint32_t)(lineage.end - lineage.at);
}

void stage_wrap(stage *self, uint32_t sink, const char *key, size_t key_length, bool keeps_key,
                const buffer *headers, bool is_tombstone) {
    envelope *facts = &self->envelope;
    stage_describe(self);
    facts->time_ms = (int64_t)self->context.time;
    facts->has_time = true;
    facts->source_ms = (int64_t)self->context.source_time;
    bool is_whole_meta = self->forms[sink]->wants_origins;
    if (!is_whole_meta) facts->eid = 0;
    facts->has_window = self->context.has_window && is_whole_meta;
    if (facts->has_window) {
        facts->window_start_ms = (int64_t)self->context.window_start;
        facts->window_end_ms = (int64_t)self->context.window_end;
    }
    if (key != nullptr || !keeps_key) {
        facts->key = key;
        facts->key_length = (uint32_t)key_length;
    }
    facts->is_tombstone = is_tombstone;
    if (headers != nullptr) {
        facts->headers = headers->data;
        facts->headers_length = (uint32_t)headers->length;
    }
    facts->has_origin = self->context.has_origin && is_whole_meta;
    if (facts->has_origin) {
        facts->offset = self->task->input->records[self->record].offset;
        facts->line = self->task->input->records[self->record].line;
    }
    self->wrapping.length = 0;
    envelope_pack(&self->wrapping, facts);
    self->wraps_tombstone = is_tombstone;
}
