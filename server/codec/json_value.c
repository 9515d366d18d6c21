#include "codec/json_value.h"

#include "codec/json_text.h"

bool json_read_object(json_document *into, const char *text, size_t length, json_value *out,
                      error *err) {
    json_scanner *scanner = json_scanner_new();
    json_document_clear(into);
    *out = (json_value){into, json_parse_copy(into, scanner, text, length, err)};
    json_scanner_free(scanner);
    return out->node != 0 &&
           (json_value_is(*out, JSON_OBJECT) || error_set(err, "it is not a JSON object"));
}

static const json_node *node_of(json_value self) {
    return &self.document->nodes[self.node];
}

static const char *start_of(json_value self) {
    return self.document->text + node_of(self)->start;
}

static size_t length_of(json_value self) {
    return node_of(self)->end - node_of(self)->start;
}

bool json_value_is(json_value self, json_kind kind) {
    return self.node != 0 && node_of(self)->kind == kind;
}

json_value json_value_get(json_value object, const char *key) {
    if (!json_value_is(object, JSON_OBJECT)) return (json_value){};
    return (json_value){object.document, json_find(object.document, object.node, key, strlen(key))};
}

json_value json_value_first(json_value container) {
    if (!json_value_is(container, JSON_ARRAY) && !json_value_is(container, JSON_OBJECT)) {
        return (json_value){};
    }
    return (json_value){container.document, json_first_child(container.document, container.node)};
}

json_value json_value_next(json_value self) {
    return (json_value){self.document, self.node != 0 ? node_of(self)->next : 0};
}

double json_value_number(json_value self) {
    if (!json_value_is(self, JSON_INTEGER) && !json_value_is(self, JSON_FLOAT)) return 0;
    return number_parse(start_of(self), length_of(self));
}

const char *json_value_text(json_value self, buffer *out) {
    if (json_value_is(self, JSON_STRING)) {
        json_unescape(out, start_of(self) + 1, length_of(self) - 2);
    }
    return buffer_text(out);
}

bool json_value_says(json_value self, const char *word) {
    return json_value_is(self, JSON_STRING) && length_of(self) - 2 == strlen(word) &&
           memcmp(start_of(self) + 1, word, strlen(word)) == 0;
}

void json_value_copy(json_value self, buffer *out) {
    if (self.node != 0) {
        buffer_append(out, start_of(self), length_of(self));
    } else {
        buffer_append_text(out, "null");
    }
}

bool json_value_is_named(json_value item, const char *key) {
    size_t length;
    const char *own = json_member_key(item.document, item.node, &length);
    return length == strlen(key) && memcmp(own, key, length) == 0;
}

void json_value_copy_member(json_value item, buffer *members) {
    buffer_printf(members, ",\"%.*s\":", (int)node_of(item)->key_length,
                  item.document->text + node_of(item)->key);
    json_value_copy(item, members);
}

bool json_write_member(buffer *members, const char *key, const char *text) {
    buffer_printf(members, ",\"%s\":", key);
    return json_write_string(members, text, strlen(text));
}

void json_write_object(buffer *out, const buffer *members) {
    buffer_append_byte(out, '{');
    if (members->length > 0) buffer_append(out, members->data + 1, members->length - 1);
    buffer_append_byte(out, '}');
}
