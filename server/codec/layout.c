#include "codec/layout.h"

#define LITERAL(text) ((span){text, sizeof(text) - 1})

// An item's line is left open, since what follows it is either a comma or the closing bracket.
#define ARRAY_START LITERAL("[\n")
#define ARRAY_COMMA LITERAL(",\n")
#define ARRAY_END LITERAL("\n]\n")

void layout_add(format kind, buffer *body, span events, const uint32_t *lengths, size_t count) {
    if (layout_is_verbatim(kind)) {
        buffer_append(body, events.data, events.length);
        return;
    }
    const char *event = events.data;
    for (size_t i = 0; i < count; event += lengths[i++]) {
        if (body->length > 0) buffer_append(body, ARRAY_COMMA.data, ARRAY_COMMA.length);
        buffer_append(body, event, lengths[i] - 1);
    }
}

span layout_open(layout *self, span header, size_t body_length) {
    layout_state before = self->state;
    if (body_length == 0 && (before != LAYOUT_EMPTY || header.length == 0)) return LITERAL("");
    self->state = LAYOUT_BEGUN;
    if (self->format == FORMAT_JSON) return before == LAYOUT_EMPTY ? ARRAY_START : ARRAY_COMMA;
    if (before == LAYOUT_MID_LINE) return LITERAL("\n");
    return before == LAYOUT_EMPTY ? header : LITERAL("");
}

span layout_ending(const layout *self) {
    if (self->format != FORMAT_JSON) return LITERAL("");
    return self->state == LAYOUT_EMPTY ? LITERAL("[]\n") : ARRAY_END;
}

size_t layout_frame_size(format kind, size_t header_length) {
    return kind == FORMAT_JSON ? ARRAY_END.length : header_length;
}

size_t layout_event_size(format kind, size_t encoded_length) {
    return kind == FORMAT_JSON ? encoded_length - 1 + ARRAY_COMMA.length : encoded_length;
}
