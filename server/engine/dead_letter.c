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

static void write_report(buffer *out, const job *one, const batch *input, const failure *failed) {
    const char *texts = one->output.failure_text.data;
    const record *origin = &input->records[failed->record];
    const buffer *partition = &input->partition;
    buffer_append(out, partition->data, partition->length);
    if (partition->length == 0) buffer_append_text(out, one->source->host.name);
    if (origin->line > 0) {
        buffer_printf(out, ":%" PRIu64, origin->line);
    } else {
        buffer_printf(out, " at offset %" PRIu64, origin->offset);
    }
    buffer_printf(out, ": %s", texts + failed->step);
    if (failed->script_line > 0) {
        buffer_printf(out, ": %s:%u", texts + failed->script, failed->script_line);
    }
    buffer_printf(out, ": %s\n", texts + failed->message);
    size_t shown = failed->bytes_length < SHOWN_BYTES ? failed->bytes_length : SHOWN_BYTES;
    for (const char *byte = texts + failed->bytes; byte < texts + failed->bytes + shown; byte++) {
        buffer_append(out, *byte != '\0' ? byte : "\\x00", *byte != '\0' ? 1 : 4);
    }
    if (shown < failed->bytes_length) buffer_printf(out, "... (%zu bytes)", failed->bytes_length);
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
static void write_format(buffer *out, const batch *input) {
    format kind = input->format == FORMAT_AUTO ? FORMAT_JSON : input->format;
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

static void write_letter(buffer *out, const job *one, const batch *input, const failure *failed) {
    const char *texts = one->output.failure_text.data;
    const record *origin = &input->records[failed->record];
    const char *source = one->source->host.name;
    buffer_printf(out, "{\"time\":%" PRId64, clock_wall_ms());
    write_text_member(out, "source", source, strlen(source));
    if (input->partition.length > 0) {
        write_text_member(out, "file", input->partition.data, input->partition.length);
    }
    if (origin->line > 0) buffer_printf(out, ",\"line\":%" PRIu64, origin->line);
    buffer_printf(out, ",\"offset\":%" PRIu64, origin->offset);
    write_text_member(out, "step", texts + failed->step, strlen(texts + failed->step));
    if (failed->script_line > 0) {
        write_text_member(out, "script", texts + failed->script, strlen(texts + failed->script));
        buffer_printf(out, ",\"script_line\":%u", failed->script_line);
    }
    write_text_member(out, "message", texts + failed->message, strlen(texts + failed->message));
    write_format(out, input);
    write_bytes(out, texts + failed->bytes, failed->bytes_length);
    buffer_append_text(out, "}\n");
}

void dead_letters_describe(job *one, const batch *input, bool for_store) {
    buffer_reset(&one->reports, BATCH_TARGET_BYTES);
    buffer_reset(&one->dead_letters, BATCH_TARGET_BYTES);
    for (size_t i = 0; i < one->output.failure_count; i++) {
        write_report(&one->reports, one, input, &one->output.failures[i]);
        if (for_store) write_letter(&one->dead_letters, one, input, &one->output.failures[i]);
    }
}
