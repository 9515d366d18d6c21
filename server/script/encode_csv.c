#include "script/encode_csv.h"

bool encode_csv_inspect(encoder *self, lua_value value, table_shape *row) {
    if (tag_of(value) != TAG_TABLE) {
        *row = (table_shape){.kind = TABLE_ARRAY, .first = self->member_count, .count = 1};
        *inspect_push(self, 1) = (member){.value = value};
        return true;
    }
    if (!inspect_table(self, object_of(value), row)) return false;
    if (row->kind == TABLE_DECODED) inspect_decoded_members(self, row);
    return true;
}

bool encode_csv_columns(encoder *self, const table_shape *row, cells *out) {
    if (row->count == 0 || row->count > CSV_MAX_COLUMNS) {
        return encoder_fail(self, "a first row needs from 1 to %d members, to name the columns",
                            CSV_MAX_COLUMNS);
    }
    for (size_t i = 0; i < row->count; i++) {
        const member *one = &self->members[row->first + i];
        if (cells_find(out, 0, one->key, one->key_length) == out->count)
            cells_add(out, one->key, one->key_length);
    }
    return true;
}

static void write_text_cell(buffer *out, const char *text, size_t length, const row_style *style) {
    csv_write_cell(out, text, length, style->delimiter, style->guard_formulas);
}

static void write_source_cell(buffer *out, document *source, uint32_t at, const row_style *style) {
    const json_node *node = &source->json.nodes[at];
    if (node->kind == JSON_STRING) {
        document_read(source, at);
        write_text_cell(out, source->text, (size_t)source->length, style);
    } else if (node->kind != JSON_NULL) {
        write_text_cell(out, source->json.text + node->start, node->end - node->start, style);
    }
}

static bool write_cell(encoder *self, buffer *out, const table_shape *row, member cell,
                       const row_style *style) {
    buffer *text = &self->scratch;
    text->length = 0;
    if (cell.node != 0) {
        write_source_cell(out, row->source, cell.node, style);
    } else if (tag_of(cell.value) == TAG_STRING) {
        const lua_string *string = object_of(cell.value);
        write_text_cell(out, string->text, string->length, style);
    } else if (cell.value != LUA_NIL_VALUE && cell.value != self->null) {
        bool written = cell.is_time && tag_of(cell.value) == TAG_NUMBER
                           ? encode_time(self, text, number_of(cell.value))
                           : encode_json(self, text, cell.value, cell.is_time, 1);
        if (!written) return false;
        write_text_cell(out, text->data, text->length, style);
    }
    return true;
}

// Reads first, so that the workers do not fight over the cache line.
static void note_filled(const row_style *style, size_t column) {
    if (style->inferred || style->filled[column]) return;
    style->filled[column] = true;
}

// Pushes one member for each column, and makes `row` describe those.
static bool arrange(encoder *self, table_shape *row, const row_style *style) {
    const cells *columns = style->columns;
    member *arranged = inspect_push(self, columns->count);
    for (size_t i = 0; i < columns->count; i++) arranged[i] = (member){.value = LUA_NIL_VALUE};
    size_t hint = 0;
    for (size_t i = 0; i < row->count; i++) {
        const member *one = &self->members[row->first + i];
        size_t column = cells_find(columns, hint, one->key, one->key_length);
        if (column < columns->count) {
            arranged[column] = *one;
            hint = column + 1;
        } else if (style->inferred) {
            encoder_fail(self,
                         "the first event set the columns, and it had no such member; list "
                         "them all in the sink's `columns`");
            return encoder_blame_key(self, one->key, one->key_length);
        }
    }
    row->first = self->member_count - columns->count;
    row->count = columns->count;
    return true;
}

bool encode_csv_row(encoder *self, buffer *out, const table_shape *row, const row_style *style) {
    table_shape placed = *row;
    size_t width = row->count;
    if (style->columns != nullptr) {
        width = style->columns->count;
        if (row->kind != TABLE_ARRAY && !arrange(self, &placed, style)) return false;
    }
    if (placed.count > width) {
        return encoder_fail(self, "it has %zu items, but there are %zu columns", placed.count,
                            width);
    }
    size_t start = out->length;
    for (size_t i = 0; i < width; i++) {
        if (i > 0) buffer_append_byte(out, style->delimiter);
        if (i >= placed.count) continue;
        member cell = self->members[placed.first + i];
        if (cell.key != nullptr || row->kind == TABLE_ARRAY) note_filled(style, i);
        if (write_cell(self, out, row, cell, style)) continue;
        return cell.key != nullptr ? encoder_blame_key(self, cell.key, cell.key_length)
                                   : encoder_blame_item(self, i);
    }
    note_filled(style, width);
    csv_end_row(out, start);
    return true;
}
