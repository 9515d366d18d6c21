// Makes records of a stream's entries.
#include "codec/simd.h"
#include "connectors/redis/source_parts.h"
#include "lib/calendar.h"

static const char ID_HEADER[] = "stream-id";

static void add_header(redis_source *self, const char *name, size_t length,
                       const redisReply *value) {
    headers_add(&self->headers,
                &(header_field){name, value->str, (uint32_t)length, (uint32_t)value->len});
}

static bool has_columns_of(const batch *out, const redisReply *fields) {
    if (out->format != FORMAT_CSV || out->columns.count != fields->elements / 2) return false;
    for (size_t i = 0; i < out->columns.count; i++) {
        size_t length;
        const char *name = cells_get(&out->columns, i, &length);
        const redisReply *field = fields->element[2 * i];
        if (length != field->len || memcmp(name, field->str, length) != 0) return false;
    }
    return true;
}

// Returns what keeps the names from being those of an object's members, or NULL.
static const char *take_columns(batch *out, const redisReply *fields) {
    const char *problem = nullptr;
    out->format = FORMAT_CSV;
    out->delimiter = ',';
    for (size_t i = 0; i + 1 < fields->elements; i += 2) {
        const redisReply *name = fields->element[i];
        if (out->columns.count >= CSV_MAX_COLUMNS) {
            problem = "the entry has more than 16,384 fields";
        } else if (!utf8_is_valid(name->str, name->len)) {
            problem = "the name of one of the entry's fields is not UTF-8";
        } else if (cells_find(&out->columns, 0, name->str, name->len) < out->columns.count) {
            problem = "the entry has two fields of one name";
        }
        cells_add(&out->columns, name->str, name->len);
    }
    return problem;
}

// The values of the fields, and with `step` 1 their names too.
static void write_row(buffer *out, const redisReply *fields, size_t step) {
    size_t start = out->length;
    for (size_t i = step - 1; i < fields->elements; i += step) {
        if (i >= step) buffer_append_byte(out, ',');
        csv_write_cell(out, fields->element[i]->str, fields->element[i]->len, ',', false);
    }
    csv_end_row(out, start);
}

// The index of the value that is the event, or 0.
static size_t find_payload(const source_terms *terms, const redisReply *fields) {
    if (terms->field == nullptr) return fields->elements == 2 ? 1 : 0;
    for (size_t i = 0; i + 1 < fields->elements; i += 2) {
        const redisReply *name = fields->element[i];
        if (name->len == terms->field->length &&
            memcmp(name->str, terms->field->text, name->len) == 0) {
            return i + 1;
        }
    }
    return 0;
}

// Returns why the entry holds no event, or NULL.
static const char *write_payload(redis_source *self, const redisReply *fields) {
    batch *out = &self->filling;
    const source_terms *terms = &self->terms;
    if (out->count == 0) {
        out->format = terms->format == FORMAT_JSON ? FORMAT_JSONL : terms->format;
        out->delimiter = terms->delimiter;
        cells_copy(&out->columns, &terms->columns);
    }
    size_t index = find_payload(terms, fields);
    if (index == 0) {
        write_row(&out->data, fields, 1);
        return terms->field != nullptr
                   ? "the entry has no field of the name that `field` gives"
                   : "the entry has several fields; `field` must name the event's";
    }
    const redisReply *payload = fields->element[index];
    // Values that are laid out over lines take the slower way of decoding.
    if (out->format == FORMAT_JSONL && memchr(payload->str, '\n', payload->len) != nullptr)
        out->format = FORMAT_JSON;
    buffer_append(&out->data, payload->str, payload->len);
    buffer_append_byte(&out->data, '\n');
    for (size_t i = 1; i < fields->elements; i += 2) {
        const redisReply *name = fields->element[i - 1];
        if (i != index) add_header(self, name->str, name->len, fields->element[i]);
    }
    return nullptr;
}

// All that Redis holds is text, so an entry's fields go as a row of CSV, which `type` can convert.
bool redis_add_entry(redis_source *self, const redisReply *entry) {
    batch *out = &self->filling;
    const redisReply *fields = entry->element[1];
    bool is_row = self->terms.format == FORMAT_AUTO;
    if (out->count > 0 &&
        (out->data.length + out->envelopes.length >= BATCH_TARGET_BYTES ||
         (is_row && (out->problems.length > 0 || !has_columns_of(out, fields))))) {
        return false;
    }
    size_t start = out->data.length;
    const char *problem = nullptr;
    self->headers.length = 0;
    if (is_row) {
        if (out->count == 0) problem = take_columns(out, fields);
        write_row(&out->data, fields, 2);
    } else {
        problem = write_payload(self, fields);
    }
    batch_add(out, start, out->data.length - start - 1, self->position.passed, 0);
    if (problem != nullptr) batch_reject_last(out, problem);
    add_header(self, ID_HEADER, strlen(ID_HEADER), entry->element[0]);
    stream_id id = stream_entry_id(entry);
    batch_wrap_last(out, &(envelope){.time_ms = (int64_t)id.ms,
                                     .has_time = calendar_covers((double)id.ms),
                                     .headers = self->headers.data,
                                     .headers_length = (uint32_t)self->headers.length});
    self->position = (stream_position){id, self->position.passed + 1};
    return true;
}
