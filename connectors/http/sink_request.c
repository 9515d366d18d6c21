// The text of the sink's requests, and what it repeats of the answers.
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/secret.h"
#include "connectors/http/sink_parts.h"

enum { SHOWN_BYTES = 300, SHORTEST_PRIVATE_WORD = 6 };

static bool is_json(format kind) {
    return kind == FORMAT_JSON || kind == FORMAT_JSONL;
}

void http_sink_screen(const http_sink *self, outgoing *event) {
    format kind = event->head->format;
    if (event->facts.is_tombstone && !is_json(kind)) {
        outgoing_refuse(event, "a tombstone has no form in %s; filter it out, or map it to a value",
                        format_name(kind));
    } else if (self->batch_events > 0 && (kind == FORMAT_LINES || kind == FORMAT_JSONL) &&
               memchr(event->payload, '\n', event->length) != nullptr) {
        outgoing_refuse(event, "it has a line end, and would pass for several events in a batch");
    }
}

static const char *content_type(const http_sink *self, format kind) {
    switch (kind) {
    case FORMAT_CSV:
        return "text/csv; charset=utf-8";
    case FORMAT_TSV:
        return "text/tab-separated-values; charset=utf-8";
    case FORMAT_LINES:
        return "text/plain; charset=utf-8";
    case FORMAT_BYTES:
        return "application/octet-stream";
    default:
        return kind == FORMAT_JSONL && self->batch_events > 0 ? "application/x-ndjson"
                                                              : "application/json";
    }
}

static void write_body(http_sink *self, const outgoing *events, size_t count) {
    const outgoing_head *head = events->head;
    bool is_batch = self->batch_events > 0 && head->format != FORMAT_BYTES;
    bool is_array = is_batch && head->format == FORMAT_JSON;
    bool has_lines = (is_batch && !is_array) || format_has_columns(head->format);
    buffer *out = &self->body;
    buffer_reset(out, 4 * (size_t)BATCH_TARGET_BYTES);
    buffer_append(out, head->columns, head->columns_length);
    for (const outgoing *event = events; event < events + count; event++) {
        if (is_array) buffer_append_byte(out, event == events ? '[' : ',');
        if (event->facts.is_tombstone) buffer_append_text(out, "null");
        buffer_append(out, event->payload, event->length);
        if (has_lines) buffer_append_byte(out, '\n');
    }
    if (is_array) buffer_append_byte(out, ']');
}

static bool add_own_headers(http_sink *self, const envelope *facts, error *err) {
    if (facts->headers_length == 0) return true;
    value_reader from = {facts->headers, facts->headers + facts->headers_length};
    bool is_sound = true;
    for (header_field field; is_sound && headers_next(&from, &field);) {
        if (field.value == nullptr) continue;
        char *name = text_copy_length(field.name, field.name_length);
        is_sound = headers_set(&self->headers, strlen(name) == field.name_length ? name : "",
                               field.value, field.value_length, err);
        free(name);
    }
    return is_sound;
}

bool http_sink_compose(http_sink *self, const outgoing *events, size_t count, error *err) {
    write_body(self, events, count);
    curl_slist_free_all(self->headers);
    self->headers = curl_slist_append(nullptr, "Expect:");
    const char *type = content_type(self, events->head->format);
    headers_set(&self->headers, "Content-Type", type, strlen(type), err);
    char *key = text_format("Idempotency-Key: %s-%" PRIu64 "-%" PRIu64, self->host->id,
                            events->number, events[count - 1].number);
    headers_put_line(&self->headers, key);
    free(key);
    for (const struct curl_slist *one = self->to.headers; one != nullptr; one = one->next) {
        headers_put_line(&self->headers, one->data);
    }
    return add_own_headers(self, &events->facts, err);
}

static void mask_words(buffer *text, const char *words) {
    for (size_t length; *words != '\0'; words += length + (words[length] != '\0')) {
        length = strcspn(words, "/?&= ;,");
        if (length < SHORTEST_PRIVATE_WORD) continue;
        for (char *found; (found = memmem(text->data, text->length, words, length)) != nullptr &&
                          strspn(found, "*") < length;) {
            memset(found, '*', length);
        }
    }
}

// A service may quote the request, in which any part of the path, query or headers can be a key.
void http_sink_describe_answer(const http_sink *self, error *out) {
    buffer said = {};
    secret_redact(&said, self->wire.body.data, self->wire.body.length);
    for (size_t i = 0; i < said.length; i++) {
        if ((unsigned char)said.data[i] < ' ') said.data[i] = ' ';
    }
    buffer_text(&said);
    mask_words(&said, self->url + strlen(self->to.origin));
    for (const struct curl_slist *one = self->to.headers; one != nullptr; one = one->next) {
        mask_words(&said, one->data + strcspn(one->data, ":;") + 1);
    }
    error_set(out, "%s answers with the status %ld%s%.*s%s", self->to.origin,
              transfer_status(&self->wire), said.length > 0 ? ": " : "", SHOWN_BYTES, said.data,
              said.length > SHOWN_BYTES ? "..." : "");
    buffer_free(&said);
}
