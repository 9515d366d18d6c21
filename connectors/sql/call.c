#include "connectors/sql/call.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codec/json_text.h"

enum { KEEP_BYTES = 1024 * 1024 };

static json_kind kind_of(const client_value *given) {
    switch (given->type) {
    case CLIENT_BOOLEAN:
        return given->number != 0 ? JSON_TRUE : JSON_FALSE;
    case CLIENT_INTEGER:
        return JSON_INTEGER;
    case CLIENT_NUMBER:
        return JSON_FLOAT;
    case CLIENT_TEXT:
        return JSON_STRING;
    default:
        return JSON_NULL;
    }
}

bool sql_call_start(sql_call *self, client_call *call) {
    const client_value *given = call->arguments + 1;
    self->call = call;
    self->sql = call->arguments[0].text;
    self->count = call->argument_count - 1;
    self->values = memory_grow(self->values, &self->capacity, self->count, sizeof(sql_value));
    if (self->scanner == nullptr) self->scanner = json_scanner_new();
    json_document_clear(&self->document);
    for (size_t i = 0; i < self->count; i++) {
        sql_value *value = &self->values[i];
        *value =
            (sql_value){given[i].text, given[i].length, &self->document, 0, kind_of(given + i)};
        if (given[i].type != CLIENT_JSON) continue;
        value->node = json_parse_copy(&self->document, self->scanner, value->text, value->length,
                                      &call->problem);
        if (value->node == 0) return false;
    }
    // A table's `to_json` can give a string, which must lose its quotes.
    buffer_reserve(&self->strings, self->document.own_text.length);
    for (sql_value *one = self->values; one < self->values + self->count; one++) {
        if (one->node != 0) *one = sql_value_read(&self->document, one->node, &self->strings);
    }
    return true;
}

bool sql_call_expect(sql_call *self, size_t parameter_count) {
    return self->count == parameter_count ||
           error_set(&self->call->problem, "the query takes %zu value%s, but got %zu",
                     parameter_count, parameter_count == 1 ? "" : "s", self->count);
}

bool sql_call_add_column(sql_call *self, const char *name) {
    size_t length = strlen(name);
    if (cells_find(&self->names, 0, name, length) < self->names.count) {
        return error_set(&self->call->problem,
                         "the query has two columns named \"%s\"; rename one with AS", name);
    }
    buffer key = {};
    buffer_append_byte(&key, self->names.count == 0 ? '{' : ',');
    json_write_message(&key, name, length);
    buffer_append_byte(&key, ':');
    cells_add(&self->keys, key.data, key.length);
    cells_add(&self->names, name, length);
    buffer_free(&key);
    return true;
}

bool sql_call_may_wait(void *call, int64_t waited_ms) {
    (void)waited_ms;
    return !((sql_call *)call)->call->is_aborted;
}

void sql_call_clear(sql_call *self) {
    cells_clear(&self->names);
    cells_clear(&self->keys);
    buffer_reset(&self->rows, KEEP_BYTES);
    buffer_reset(&self->extras.bytes, KEEP_BYTES);
    self->row_count = 0;
}

void sql_call_start_cell(sql_call *self, size_t column) {
    if (column == 0) buffer_append_text(&self->rows, self->row_count++ == 0 ? "[" : "},");
    size_t length;
    const char *key = cells_get(&self->keys, column, &length);
    buffer_append(&self->rows, key, length);
}

static client_reply *start_extra(sql_call *self, size_t column) {
    size_t length;
    const char *name = cells_get(&self->names, column, &length);
    buffer_append_text(&self->rows, "null");
    reply_number(&self->extras, (double)self->row_count);
    reply_text(&self->extras, name, length);
    return &self->extras;
}

void sql_call_add_bytes(sql_call *self, size_t column, const char *bytes, size_t length) {
    if (!json_write_string(&self->rows, bytes, length))
        reply_text(start_extra(self, column), bytes, length);
}

void sql_call_add_number(sql_call *self, size_t column, double number) {
    if (isfinite(number)) {
        self->rows.length += number_format(buffer_reserve(&self->rows, NUMBER_TEXT_MAX), number);
    } else {
        reply_number(start_extra(self, column), number);
    }
}

bool sql_call_has_room(sql_call *self) {
    return self->rows.length + self->extras.bytes.length <= MAX_REPLY_BYTES ||
           error_set(&self->call->problem, "its rows are over 64 MiB; ask for fewer at a time");
}

void sql_call_reply(sql_call *self, int64_t changed) {
    client_reply *reply = &self->call->reply;
    buffer_append_text(&self->rows, self->row_count == 0 ? "[]" : "}]");
    reply_list(reply);
    reply_json(reply, self->rows.data, self->rows.length);
    reply_integer(reply, changed);
    buffer_append(&reply->bytes, self->extras.bytes.data, self->extras.bytes.length);
    reply_end(reply);
}

void sql_call_finish(sql_call *self, call_outcome outcome) {
    sql_call_clear(self);
    buffer_reset(&self->strings, KEEP_BYTES);
    client_finish(self->call, outcome);
}

void sql_call_free(sql_call *self) {
    free(self->values);
    json_scanner_free(self->scanner);
    json_document_free(&self->document);
    cells_free(&self->names);
    cells_free(&self->keys);
    buffer_free(&self->strings);
    buffer_free(&self->rows);
    buffer_free(&self->extras.bytes);
}

void sql_call_abort(void *client, client_call *call) {
    (void)client, (void)call;
}
