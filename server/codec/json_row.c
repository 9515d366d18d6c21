#include "codec/json_row.h"

#include "codec/json_text.h"

static bool fits_columns(const cells *row, const cells *columns) {
    if (columns->count == 0) return true;
    return row->count >= columns->count && row->ends[columns->count - 1] == row->text.length;
}

// Returns the cell's length in quotes, or 0 if it is not UTF-8.
static size_t add_string(buffer *text, const cells *list, size_t index, bool *escaped) {
    size_t before = text->length;
    size_t length;
    const char *cell = cells_get(list, index, &length);
    json_write_string(text, cell, length);
    *escaped = text->length - before != length + 2;
    return text->length - before;
}

uint32_t json_add_row(json_document *self, const cells *row, const cells *columns, error *err) {
    if (!fits_columns(row, columns)) {
        return error_set(err, "the row has %zu cells, but there are %zu columns", row->count,
                         columns->count);
    }
    bool named = columns->count > 0;
    size_t count = named ? columns->count : row->count;
    buffer *text = &self->own_text;
    json_document_reserve(self, count + 1);
    uint32_t root = self->count++;
    self->nodes[root] =
        (json_node){.start = (uint32_t)text->length, .kind = named ? JSON_OBJECT : JSON_ARRAY};
    bool valid = true;
    buffer_append_byte(text, named ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        json_node *node = json_append_child(self, root);
        bool escaped;
        if (i > 0) buffer_append_byte(text, ',');
        if (named) {
            node->key = (uint32_t)text->length + 1;
            size_t length = add_string(text, columns, i, &escaped);
            valid &= length > 0;
            node->key_length = (uint32_t)length - 2;
            node->flags = escaped ? NODE_KEY_ESCAPED : 0;
            buffer_append_byte(text, ':');
        }
        node->kind = JSON_STRING;
        node->start = (uint32_t)text->length;
        valid &= add_string(text, row, i, &escaped) > 0;
        node->end = (uint32_t)text->length;
        node->flags |= escaped ? NODE_TEXT_ESCAPED : 0;
    }
    buffer_append_byte(text, named ? '}' : ']');
    self->nodes[root].end = (uint32_t)text->length;
    self->text = text->data;
    if (valid) return root;
    return error_set(err,
                     "the row or its header is not UTF-8; name the input's `encoding`, "
                     "such as \"windows-1252\"");
}
