// Describes failures, for people and for the store. replay_letter.c reads the letters back.
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/secret.h"
#include "codec/json_text.h"
#include "engine/pipeline.h"
#include "lib/armor.h"
#include "lib/eid.h"

enum { SHOWN_BYTES = 2000 };

const char *job_source_name(job *one) {
    if (one->source == nullptr && !one->news.is_replay) return "";
    return one->source != nullptr ? one->source->link->name : buffer_text(&one->letter_source);
}

// The record that a failure stems from, or NULL.
static const record *origin_of(const job *one, item_ref item) {
    int64_t index = record_of_head(item_position(item).head);
    return failure_read(item).facts.has_origin ? &one->input.records[index] : nullptr;
}

static void write_shown(buffer *out, const char *bytes, size_t length) {
    size_t shown = length < SHOWN_BYTES ? length : SHOWN_BYTES;
    for (const char *byte = bytes; byte < bytes + shown; byte++) {
        buffer_append(out, *byte != '\0' ? byte : "\\x00", *byte != '\0' ? 1 : 4);
    }
    if (shown < length) buffer_printf(out, "... (%zu bytes)", length);
}

static void write_whence(buffer *out, const char *partition, const char *source,
                         const record *origin) {
    buffer_append_text(out, *partition != '\0' ? partition : source);
    buffer_printf(out, origin->line > 0 ? ":%" PRIu64 ": " : " at offset %" PRIu64 ": ",
                  origin->line > 0 ? origin->line : origin->offset);
}

static void write_report(buffer *out, job *one, item_ref item) {
    failure_texts failed = failure_read(item);
    const record *origin = origin_of(one, item);
    if (origin != nullptr) {
        write_whence(out, buffer_text(&one->input.partition), job_source_name(one), origin);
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

static void write_base64_member(buffer *out, const char *key, const char *bytes, size_t length) {
    buffer_printf(out, ",\"%s\":\"", key);
    armor_base64(out, bytes, length, false);
    buffer_append_byte(out, '"');
}

static void write_bytes(buffer *out, const char *bytes, size_t length) {
    bool is_text = utf8_is_valid(bytes, length);
    (is_text ? write_text_member : write_base64_member)(out, is_text ? "bytes" : "bytes_base64",
                                                        bytes, length);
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

// As text, and exactly too if that is not the same.
static void write_name(buffer *out, const char *key, const char *bytes, size_t length) {
    write_text_member(out, key, bytes, length);
    if (utf8_is_valid(bytes, length)) return;
    char *exact_key = text_format("%s_base64", key);
    write_base64_member(out, exact_key, bytes, length);
    free(exact_key);
}

static void write_position(buffer *out, const char *partition, const char *source,
                           const record *origin) {
    write_text_member(out, "source", source, strlen(source));
    if (*partition != '\0') write_name(out, "file", partition, strlen(partition));
    if (origin->line > 0) buffer_printf(out, ",\"line\":%" PRIu64, origin->line);
    buffer_printf(out, ",\"offset\":%" PRIu64, origin->offset);
}

static void write_origin(buffer *out, job *one, const record *origin) {
    write_position(out, buffer_text(&one->input.partition), job_source_name(one), origin);
    envelope facts;
    eid_text room;
    batch_envelope(&one->input, origin, &facts);
    if (facts.eid != 0) write_text_member(out, "eid", eid_format(facts.eid, &room), EID_LENGTH);
}

static void write_envelope(buffer *out, const envelope *facts) {
    buffer packed = {};
    envelope_pack(&packed, facts);
    write_base64_member(out, "envelope", packed.data, packed.length);
    buffer_free(&packed);
}

static const entrance *entrance_of(const plan *planned, int32_t entry) {
    for (size_t i = 0; i < planned->entrance_count; i++) {
        if (planned->entrances[i].entry == entry) return &planned->entrances[i];
    }
    return nullptr;
}

static void write_place(buffer *out, const failure_texts *failed, const entrance *door) {
    const event_context *context = &failed->facts.again.context;
    if (failed->facts.has_key) write_name(out, "key", failed->key, failed->facts.key_length);
    if (door == nullptr) return;
    if (context->has_window) {
        buffer_printf(out, ",\"window_start\":%.17g,\"window_end\":%.17g", context->window_start,
                      context->window_end);
    }
    write_text_member(out, "place", door->place, strlen(door->place));
}

static void write_retry(buffer *out, const failure_texts *failed, const entrance *door) {
    const message *again = &failed->facts.again;
    if (door == nullptr && again->entry != ENTRY_OF_LIST) {
        buffer_append_text(out, ",\"lost\":true");
        return;
    }
    write_base64_member(out, "values", failed->values, failed->facts.values_length);
    if (door == nullptr) return;
    write_text_member(out, "branch", door->branch, strlen(door->branch));
    if (again->context.lineage != LINEAGE_NONE) {
        buffer_printf(out, ",\"%s_lineage\":true",
                      again->context.lineage == LINEAGE_OWN ? "own" : "kept");
    }
    buffer_printf(out, ",\"event_time\":%.17g,\"source_time\":%.17g%s%s%s", again->context.time,
                  again->context.source_time, again->context.is_stamped ? ",\"stamped\":true" : "",
                  again->has_companion ? ",\"companion\":true" : "",
                  door->has_twins ? ",\"twins\":true" : "");
}

static void write_letter(buffer *out, const plan *planned, job *one, item_ref item) {
    failure_texts failed = failure_read(item);
    const record *origin = origin_of(one, item);
    const entrance *door = entrance_of(planned, failed.facts.again.entry);
    buffer_printf(out, "{\"time\":%" PRId64, clock_wall_ms());
    if (origin != nullptr) write_origin(out, one, origin);
    write_place(out, &failed, door);
    write_text_member(out, "step", failed.step, strlen(failed.step));
    if (failed.facts.script_line > 0) {
        write_text_member(out, "script", failed.script, strlen(failed.script));
        buffer_printf(out, ",\"script_line\":%u", failed.facts.script_line);
    }
    write_text_member(out, "message", failed.message, strlen(failed.message));
    write_format(out, &one->input, failed.facts.is_record);
    write_bytes(out, failed.bytes, failed.facts.bytes_length);
    if (failed.facts.is_record && origin != nullptr && origin->problem != 0)
        buffer_append_text(out, ",\"cut_short\":true");
    // What only a replay needs follows a tab, at which listing stops.
    buffer_append_byte(out, '\t');
    if (origin != nullptr && origin->envelope != 0) {
        envelope facts;
        batch_envelope(&one->input, origin, &facts);
        write_envelope(out, &facts);
    }
    if (!failed.facts.is_record) write_retry(out, &failed, door);
    buffer_append_text(out, "}\n");
}

void dead_letters_describe(const pipeline *self, job *one) {
    const outlet *failures = &one->result->outlets[failure_outlet(one->result)];
    buffer_reset(&one->reports, BATCH_TARGET_BYTES);
    buffer_reset(&one->dead_letters, BATCH_TARGET_BYTES);
    for (size_t i = 0; i < failures->count; i++) {
        item_ref item = {failures, i};
        write_report(&one->reports, one, item);
        if (self->store != nullptr) write_letter(&one->dead_letters, self->plan, one, item);
    }
}

void refusal_write_letter(buffer *out, const char *sink, const char *where, const outgoing *event) {
    const outgoing_head *head = event->head;
    const envelope *facts = &event->facts;
    buffer_printf(out, "{\"time\":%" PRId64, clock_wall_ms());
    if (facts->has_origin)
        write_position(out, head->partition, head->source, &(record){facts->offset, facts->line});
    if (facts->key != nullptr) write_name(out, "key", facts->key, facts->key_length);
    write_text_member(out, "sink", sink, strlen(sink));
    if (event->target != nullptr) write_name(out, "target", event->target, strlen(event->target));
    write_text_member(out, "step", sink, strlen(sink));
    const char *colon = strrchr(where, ':');
    if (colon != nullptr) {
        write_text_member(out, "script", where, (size_t)(colon - where));
        buffer_printf(out, ",\"script_line\":%lu", strtoul(colon + 1, nullptr, 10));
    }
    buffer said = {};
    secret_redact(&said, event->refusal, strlen(event->refusal));
    write_text_member(out, "message", said.data, said.length);
    buffer_free(&said);
    buffer_printf(out, ",\"format\":\"%s\"", format_name(head->format));
    write_bytes(out, event->payload, event->length);
    buffer_append_byte(out, '\t');
    write_envelope(out, facts);
    write_base64_member(out, "header", head->columns, head->columns_length);
    buffer_append_text(out, "}\n");
}

void refusal_log(const char *sink, const char *where, const outgoing *event) {
    const envelope *facts = &event->facts;
    buffer text = {};
    if (facts->has_origin)
        write_whence(&text, event->head->partition, event->head->source,
                     &(record){facts->offset, facts->line});
    buffer_printf(&text, "%s: %s: %s\n", sink, where, event->refusal);
    write_shown(&text, event->payload, event->length);
    log_printf(LOG_INFO, "dead letter: %s", buffer_text(&text));
    buffer_free(&text);
}
