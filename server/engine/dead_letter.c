#include <inttypes.h>
#include <openssl/evp.h>

#include "base/clock.h"
#include "base/memory.h"
#include "codec/json_text.h"
#include "engine/pipeline.h"

enum { SHOWN_BYTES = 2000 };

char *dead_letter_log(const char *pipeline_name) {
    return text_format("dead/%s", pipeline_name);
}

// The record that a failure stems from, or NULL.
static const record *origin_of(const job *one, item_ref item) {
    int64_t index = record_of_head(item_position(item).head);
    return failure_read(item).facts.has_origin ? &one->input.records[index] : NULL;
}

static void write_shown(buffer *out, const char *bytes, size_t length) {
    size_t shown = length < SHOWN_BYTES ? length : SHOWN_BYTES;
    for (const char *byte = bytes; byte < bytes + shown; byte++) {
        buffer_append(out, *byte != '\0' ? byte : "\\x00", *byte != '\0' ? 1 : 4);
    }
    if (shown < length) buffer_printf(out, "... (%zu bytes)", length);
}

static void write_report(buffer *out, const job *one, item_ref item) {
    failure_texts failed = failure_read(item);
    const record *origin = origin_of(one, item);
    const buffer *partition = &one->input.partition;
    if (origin != NULL) {
        buffer_append(out, partition->data, partition->length);
        if (partition->length == 0) buffer_append_text(out, one->source->host.name);
        buffer_printf(out, origin->line > 0 ? ":%" PRIu64 ": " : " at offset %" PRIu64 ": ",
                      origin->line > 0 ? origin->line : origin->offset);
    } else if (failed.facts.has_key) {
        buffer_append_text(out, "key ");
        write_shown(out, failed.key, failed.facts.key_length);
        buffer_append_text(out, ": ");
    }
    buffer_append_text(out, failed.step);
    if (failed.facts.script_line > 0)
        buffer_printf(out, ": %s:%u", failed.script, failed.facts.script_line);
    buffer_printf(out, ": %s\n", failed.message);
    write_shown(out, failed.bytes, failed.facts.bytes_length);
    buffer_append_byte(out, '\0');
}

static void write_text_member(buffer *out, const char *key, const char *text, size_t length) {
    buffer_printf(out, ",\"%s\":", key);
    json_write_message(out, text, length);
}

static void write_bytes(buffer *out, const char *bytes, size_t length) {
    if (utf8_is_valid(bytes, length)) {
        write_text_member(out, "bytes", bytes, length);
        return;
    }
    buffer_append_text(out, ",\"bytes_base64\":\"");
    unsigned char *room = (unsigned char *)buffer_reserve(out, length / 3 * 4 + 5);
    out->length += (size_t)EVP_EncodeBlock(room, (const unsigned char *)bytes, (int)length);
    buffer_append_byte(out, '"');
}

// What it takes to decode the bytes again.
static void write_format(buffer *out, const batch *input, bool is_record) {
    format kind = is_record ? input->format : FORMAT_JSON;
    buffer_printf(out, ",\"format\":\"%s\"", format_name(kind));
    if (!format_has_columns(kind)) return;
    write_text_member(out, "delimiter", &input->delimiter, 1);
    buffer_append_text(out, ",\"columns\":[");
    for (size_t i = 0; i < input->columns.count; i++) {
        size_t length;
        const char *name = cells_get(&input->columns, i, &length);
        if (i > 0) buffer_append_byte(out, ',');
        json_write_message(out, name, length);
    }
    buffer_append_byte(out, ']');
}

static void write_origin(buffer *out, const job *one, const record *origin) {
    const buffer *partition = &one->input.partition;
    write_text_member(out, "source", one->source->host.name, strlen(one->source->host.name));
    if (partition->length > 0) write_text_member(out, "file", partition->data, partition->length);
    if (origin->line > 0) buffer_printf(out, ",\"line\":%" PRIu64, origin->line);
    buffer_printf(out, ",\"offset\":%" PRIu64, origin->offset);
}

static void write_letter(buffer *out, const job *one, item_ref item) {
    failure_texts failed = failure_read(item);
    const record *origin = origin_of(one, item);
    buffer_printf(out, "{\"time\":%" PRId64, clock_wall_ms());
    if (origin != NULL) write_origin(out, one, origin);
    if (failed.facts.has_key) write_text_member(out, "key", failed.key, failed.facts.key_length);
    write_text_member(out, "step", failed.step, strlen(failed.step));
    if (failed.facts.script_line > 0) {
        write_text_member(out, "script", failed.script, strlen(failed.script));
        buffer_printf(out, ",\"script_line\":%u", failed.facts.script_line);
    }
    write_text_member(out, "message", failed.message, strlen(failed.message));
    write_format(out, &one->input, failed.facts.is_record);
    write_bytes(out, failed.bytes, failed.facts.bytes_length);
    buffer_append_text(out, "}\n");
}

void dead_letters_describe(job *one, bool for_store) {
    const outlet *failures = &one->result->outlets[failure_outlet(one->result)];
    buffer_reset(&one->reports, BATCH_TARGET_BYTES);
    buffer_reset(&one->dead_letters, BATCH_TARGET_BYTES);
    for (size_t i = 0; i < failures->count; i++) {
        write_report(&one->reports, one, (item_ref){failures, i});
        if (for_store) write_letter(&one->dead_letters, one, (item_ref){failures, i});
    }
}
