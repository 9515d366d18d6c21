// Plain inserts, streamed as COPY's text, so that the server works while more rows are read.
#include "connectors/postgres/sink_parts.h"

enum { CHUNK_BYTES = 64 * 1024 };

static bool send_lines(pg_sink *self, error *err) {
    int sent = PQputCopyData(self->link.connection, self->lines.data, (int)self->lines.length);
    buffer_reset(&self->lines, 2 * CHUNK_BYTES);
    return pg_flush(&self->link, sent, err);
}

bool pg_copy_end(pg_sink *self, error *err) {
    if (!self->is_copying) return true;
    self->is_copying = false;
    return send_lines(self, err) &&
           pg_flush(&self->link, PQputCopyEnd(self->link.connection, nullptr), err) &&
           pg_collect(&self->link, nullptr, err);
}

static bool start(pg_sink *self, const sql_row *row, error *err) {
    pg_link *link = &self->link;
    self->scratch.length = self->lines.length = 0;
    sql_write_insert(&self->scratch, &self->base.table, "COPY", row->omitted);
    buffer_append_text(&self->scratch, " FROM STDIN");
    PGresult *result;
    if (!pg_flush(link, PQsendQuery(link->connection, buffer_text(&self->scratch)), err) ||
        !pg_next(link, &result, err)) {
        return false;
    }
    self->is_copying = PQresultStatus(result) == PGRES_COPY_IN || pg_explain(link, result, err);
    PQclear(result);
    if (link->blame == PG_BLAMES_DATA) link->blame = PG_BLAMES_STATEMENT;
    return self->is_copying;
}

static void append_escaped(buffer *out, const buffer *text) {
    char *to = buffer_reserve(out, 2 * text->length);
    for (size_t i = 0; i < text->length; i++) {
        char byte = text->data[i];
        char letter = byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte == '\t' ? 't' : byte;
        if (letter != byte || byte == '\\') *to++ = '\\';
        *to++ = letter;
    }
    out->length = (size_t)(to - out->data);
}

bool pg_copy_row(pg_sink *self, const sql_row *row, outgoing *event, error *err) {
    if (row->has_new_shape && !(pg_copy_end(self, err) && start(self, row, err))) return false;
    buffer *out = &self->lines;
    size_t line_start = out->length;
    for (size_t i = 0; i < row->count; i++) {
        if (row->omitted[i]) continue;
        const sql_value *value = &row->values[i];
        const sql_column *column = &self->base.table.columns[i];
        self->scratch.length = 0;
        if (value->kind == JSON_NULL) {
            buffer_append(out, "\\N", 2);
        } else if (pg_takes_as_is(value, column->form)) {
            buffer_append(out, value->text, value->length);
        } else if (pg_write_value(&self->scratch, value, column->form, err)) {
            append_escaped(out, &self->scratch);
        } else {
            outgoing_refuse(event, "column \"%s\": %s", column->name, err->message);
            out->length = line_start;
            return true;
        }
        buffer_append_byte(out, '\t');
    }
    out->data[out->length - 1] = '\n';
    return out->length < CHUNK_BYTES || send_lines(self, err);
}
