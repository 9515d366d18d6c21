#include "connectors/sql/value.h"

#include "codec/json_text.h"

sql_value sql_value_read(json_document *document, uint32_t node, buffer *scratch) {
    const json_node *found = &document->nodes[node];
    sql_value made = {.text = document->text + found->start,
                      .length = found->end - found->start,
                      .document = document,
                      .node = node,
                      .kind = found->kind,
                      .is_plain = found->kind < JSON_OBJECT && !(found->flags & NODE_TEXT_ESCAPED)};
    if (made.kind != JSON_STRING) return made;
    made.text++;
    made.length -= 2;
    if (made.is_plain) return made;
    size_t start = scratch->length;
    json_unescape_bytes(scratch, made.text, made.length);
    made.text = scratch->data + start;
    made.length = scratch->length - start;
    return made;
}

bool sql_value_is_number(const sql_value *self) {
    return self->kind == JSON_INTEGER || self->kind == JSON_FLOAT;
}

bool sql_value_is_list(const sql_value *self) {
    return self->kind == JSON_ARRAY ||
           (self->kind == JSON_OBJECT && json_first_child(self->document, self->node) == 0);
}

void sql_write_name(buffer *out, const char *name) {
    buffer_append_byte(out, '"');
    for (; *name != '\0'; name++) {
        if (*name == '"') buffer_append_byte(out, '"');
        buffer_append_byte(out, *name);
    }
    buffer_append_byte(out, '"');
}
