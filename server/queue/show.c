#include "queue/show.h"

#include <inttypes.h>

#include "codec/json_text.h"
#include "lib/armor.h"
#include "lib/eid.h"

void printer_free(envelope_printer *self) {
    buffer_free(&self->out);
    json_document_free(&self->document);
    if (self->scanner != nullptr) json_scanner_free(self->scanner);
}

void printer_write_span(envelope_printer *self, const lineage_span *span) {
    buffer_append_text(&self->out, "\"source\":");
    json_write_message(&self->out, span->queue, span->queue_length);
    buffer_printf(&self->out, ",\"start\":\"%s\",\"end\":\"%s\",\"units\":%" PRIu64,
                  eid_format(span->first_eid, &(eid_text){}),
                  eid_format(span->last_eid, &(eid_text){}), span->units);
}

static void write_lineage(envelope_printer *self, const envelope *facts) {
    value_reader spans = {facts->lineage, facts->lineage + facts->lineage_length};
    lineage_span span;
    size_t count = 0;
    for (; lineage_next(&spans, &span); count++) {
        buffer_append_text(&self->out, count == 0   ? ",\"correlation_id\":{"
                                       : count == 1 ? ",\"others\":[{"
                                                    : "},{");
        printer_write_span(self, &span);
    }
    buffer_append_text(&self->out, count > 1 ? "}]}" : count > 0 ? "}" : "");
}

// Bytes that are not UTF-8 go in a member whose name says so.
static void write_bytes(buffer *out, const char *name, const char *bytes, size_t length) {
    bool is_text = utf8_is_valid(bytes, length);
    buffer_printf(out, is_text ? ",\"%s\":" : ",\"%s_base64\":\"", name);
    if (is_text) {
        json_write_string(out, bytes, length);
    } else {
        armor_base64(out, bytes, length, false);
        buffer_append_byte(out, '"');
    }
}

static void write_headers(buffer *out, const envelope *facts) {
    value_reader fields = {facts->headers, facts->headers + facts->headers_length};
    header_field field;
    buffer_append_text(out, ",\"headers\":{");
    for (size_t i = 0; headers_next(&fields, &field); i++) {
        if (i > 0) buffer_append_byte(out, ',');
        json_write_message(out, field.name, field.name_length);
        buffer_append_text(out, field.value != nullptr ? ":" : ":null");
        if (field.value != nullptr) json_write_message(out, field.value, field.value_length);
    }
    buffer_append_byte(out, '}');
}

// A type's `to_bytes` can put anything in a queue of JSON.
static bool is_json_line(envelope_printer *self, const queue_event *event) {
    if (event->head->kind != FORMAT_JSONL && event->head->kind != FORMAT_JSON) return false;
    if (self->scanner == nullptr) self->scanner = json_scanner_new();
    json_document_clear(&self->document);
    self->document.text = event->payload;
    error ignored;
    return memchr(event->payload, '\n', event->length) == nullptr &&
           json_parse(&self->document, self->scanner, 0, event->length, &ignored) != 0;
}

void printer_write_event(envelope_printer *self, const char *queue, const queue_event *event) {
    buffer *out = &self->out;
    const envelope *facts = &event->facts;
    buffer_append_text(out, "\"id\":");
    json_write_message(out, event->head->writer, event->head->writer_length);
    buffer_append_text(out, ",\"event\":");
    json_write_message(out, queue, strlen(queue));
    buffer_printf(
        out, ",\"eid\":\"%s\",\"timestamp\":%" PRIu64 ",\"event_source_timestamp\":%" PRId64,
        eid_format(facts->eid, &(eid_text){}), facts->eid / EIDS_PER_MS, facts->source_ms);
    if (facts->lineage_length > 0) write_lineage(self, facts);
    if (facts->key != nullptr) write_bytes(out, "key", facts->key, facts->key_length);
    if (facts->time_ms != facts->source_ms)
        buffer_printf(out, ",\"time\":%" PRId64, facts->time_ms);
    if (facts->headers_length > 0) write_headers(out, facts);
    if (facts->is_tombstone) {
        buffer_append_text(out, ",\"tombstone\":true,\"payload\":null");
    } else if (is_json_line(self, event)) {
        buffer_append_text(out, ",\"payload\":");
        buffer_append(out, event->payload, event->length);
    } else {
        write_bytes(out, "payload", event->payload, event->length);
    }
}
