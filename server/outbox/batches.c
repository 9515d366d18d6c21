#include <stdlib.h>

#include "base/memory.h"
#include "outbox/parts.h"

void batch_list_add(batch_list *self, held_batch *added) {
    added->next = NULL;
    *(self->last != NULL ? &self->last->next : &self->first) = added;
    self->last = added;
    self->bytes += sizeof *added + added->plain.capacity;
}

held_batch *batch_list_take(batch_list *self) {
    held_batch *taken = self->first;
    if (taken == NULL) return NULL;
    self->first = taken->next;
    if (self->first == NULL) self->last = NULL;
    self->bytes -= sizeof *taken + taken->plain.capacity;
    return taken;
}

void batch_list_clear(batch_list *self) {
    for (held_batch *one; (one = batch_list_take(self)) != NULL; free(one)) {
        buffer_free(&one->plain);
    }
}

void outgoing_head_pack(buffer *out, const outgoing_head *head) {
    const char *texts[] = {format_name(head->format), head->source, head->partition};
    for (size_t i = 0; i < COUNT_OF(texts); i++) buffer_append(out, texts[i], strlen(texts[i]) + 1);
    varint_write(out, head->is_replayed);
    varint_write(out, head->columns_length);
    buffer_append(out, head->columns, head->columns_length);
}

static bool unpack_head(value_reader *from, outgoing_head *out) {
    const char *name = value_take_text(from);
    out->source = value_take_text(from);
    out->partition = value_take_text(from);
    out->is_replayed = varint_read(from);
    out->columns_length = varint_read(from);
    out->columns = value_take_bytes(from, out->columns_length);
    return !from->damaged && (out->format = format_named(name)) != FORMAT_AUTO;
}

bool held_batch_unpack(held_batch *self, cargo *into) {
    value_reader from = {self->plain.data, self->plain.data + self->plain.length};
    if (self->facts.count >= self->plain.length || !unpack_head(&from, &self->head)) return false;
    into->events = memory_grow(into->events, &into->capacity, into->count + self->facts.count,
                               sizeof *into->events);
    for (uint64_t i = 0; i < self->facts.count; i++) {
        uint64_t length = varint_read(&from);
        const char *start = value_take_bytes(&from, length);
        if (from.damaged) return false;
        value_reader rest = {start, start + length};
        outgoing *event = &into->events[into->count++];
        const char *target = value_take_text(&rest);
        envelope_unpack(&rest, &event->facts);
        event->refusal = NULL;
        if (rest.damaged) return false;
        event->number = self->facts.first + i;
        event->head = &self->head;
        event->target = *target == '+' ? target + 1 : NULL;
        event->payload = rest.at;
        event->length = (size_t)(rest.end - rest.at);
    }
    return from.at == from.end;
}
