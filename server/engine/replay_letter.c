// Reads back what dead_letter.c has written.
#include <stdlib.h>

#include "codec/json_text.h"
#include "engine/replay_parts.h"
#include "lib/armor.h"

static const json_node *member(letter *self, uint32_t object, const char *name) {
    uint32_t index = json_find(&self->parsed, object, name, strlen(name));
    return index != 0 ? &self->parsed.nodes[index] : nullptr;
}

static double get_number(letter *self, uint32_t object, const char *name) {
    const json_node *node = member(self, object, name);
    return node != nullptr ? strtod(self->parsed.text + node->start, nullptr) : 0;
}

static uint64_t get_count(letter *self, uint32_t object, const char *name) {
    const json_node *node = member(self, object, name);
    return node != nullptr ? strtoull(self->parsed.text + node->start, nullptr, 10) : 0;
}

// Each returns whether there is such a text.
static bool read_text(const letter *self, const json_node *node, buffer *out) {
    out->length = 0;
    if (node == nullptr || node->kind != JSON_STRING) return false;
    json_unescape(out, self->parsed.text + node->start + 1, node->end - node->start - 2);
    return true;
}

static bool read_base64(letter *self, const json_node *node, buffer *out) {
    error ignored;
    out->length = 0;
    return read_text(self, node, &self->scratch) &&
           unarmor_base64(out, self->scratch.data, self->scratch.length, &ignored);
}

#define GET_BYTES(self, object, name, out)                           \
    (read_base64(self, member(self, object, name "_base64"), out) || \
     read_text(self, member(self, object, name), out))

static bool read_encoded(letter *self, uint32_t root) {
    read_text(self, member(self, root, "format"), &self->scratch);
    self->format = format_named(buffer_text(&self->scratch));
    read_text(self, member(self, root, "delimiter"), &self->scratch);
    self->delimiter = *buffer_text(&self->scratch);
    uint32_t columns = json_find(&self->parsed, root, "columns", strlen("columns"));
    for (uint32_t name = columns != 0 ? json_first_child(&self->parsed, columns) : 0; name != 0;
         name = self->parsed.nodes[name].next) {
        read_text(self, &self->parsed.nodes[name], &self->scratch);
        cells_add(&self->columns, buffer_text(&self->scratch), self->scratch.length);
    }
    return self->format != FORMAT_AUTO && GET_BYTES(self, root, "bytes", &self->bytes);
}

static void read_message(letter *self, uint32_t root) {
    read_text(self, member(self, root, "branch"), &self->branch);
    self->has_twins = member(self, root, "twins") != nullptr;
    self->has_key = GET_BYTES(self, root, "key", &self->key);
    self->has_companion = member(self, root, "companion") != nullptr;
    self->context = (event_context){
        .time = get_number(self, root, "event_time"),
        .source_time = get_number(self, root, "source_time"),
        .window_start = get_number(self, root, "window_start"),
        .window_end = get_number(self, root, "window_end"),
        .has_window = member(self, root, "window_end") != nullptr,
        .has_origin = self->has_origin,
        .is_stamped = member(self, root, "stamped") != nullptr,
        .lineage = member(self, root, "own_lineage") != nullptr    ? LINEAGE_OWN
                   : member(self, root, "kept_lineage") != nullptr ? LINEAGE_KEPT
                                                                   : LINEAGE_NONE,
    };
}

static bool read_refused(letter *self, uint32_t root) {
    self->has_target = GET_BYTES(self, root, "target", &self->target);
    read_base64(self, member(self, root, "header"), &self->header);
    return read_encoded(self, root) && self->envelope.length > 0;
}

bool letter_read(letter *self, const buffer *lines, size_t start, size_t length) {
    error ignored;
    json_document_clear(&self->parsed);
    self->parsed.text = lines->data;
    uint32_t root = json_parse(&self->parsed, self->scanner, start, length, &ignored);
    if (root == 0 || self->parsed.nodes[root].kind != JSON_OBJECT) return false;
    self->has_origin = read_text(self, member(self, root, "source"), &self->source);
    (void)GET_BYTES(self, root, "file", &self->file);
    self->line = get_count(self, root, "line");
    self->offset = get_count(self, root, "offset");
    read_base64(self, member(self, root, "envelope"), &self->envelope);
    self->is_cut_short = member(self, root, "cut_short") != nullptr;
    self->is_lost = member(self, root, "lost") != nullptr;
    self->format = FORMAT_AUTO;
    self->delimiter = '\0';
    cells_clear(&self->columns);
    if (read_text(self, member(self, root, "sink"), &self->sink)) return read_refused(self, root);
    if (read_text(self, member(self, root, "place"), &self->place)) read_message(self, root);
    return self->is_lost || read_base64(self, member(self, root, "values"), &self->bytes) ||
           (self->place.length == 0 && self->has_origin && read_encoded(self, root));
}

void letter_free(letter *self) {
    buffer *buffers[] = {&self->source, &self->file,   &self->bytes,   &self->place,
                         &self->branch, &self->key,    &self->scratch, &self->envelope,
                         &self->sink,   &self->target, &self->header};
    for (size_t i = 0; i < sizeof buffers / sizeof(buffer *); i++) buffer_free(buffers[i]);
    cells_free(&self->columns);
    json_document_free(&self->parsed);
    json_scanner_free(self->scanner);
}
