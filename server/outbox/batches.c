#include <stdlib.h>

#include "base/memory.h"
#include "outbox/parts.h"
#include "queue/spares.h"

void batch_list_add(batch_list *self, held_batch *added) {
    added->next = nullptr;
    *(self->last != nullptr ? &self->last->next : &self->first) = added;
    self->last = added;
    self->bytes += sizeof *added + added->plain.capacity;
}

held_batch *batch_list_take(batch_list *self) {
    held_batch *taken = self->first;
    if (taken == nullptr) return nullptr;
    self->first = taken->next;
    if (self->first == nullptr) self->last = nullptr;
    self->bytes -= sizeof *taken + taken->plain.capacity;
    return taken;
}

void held_batch_free(held_batch *self) {
    spares_return(&self->plain);
    free(self);
}

void batch_list_clear(batch_list *self) {
    while (self->first != nullptr) held_batch_free(batch_list_take(self));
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

static value_reader skip_events(const held_batch *self, uint64_t count) {
    value_reader from = {self->plain.data, self->plain.data + self->plain.length};
    from.damaged = self->plain.length == 0 || !unpack_head(&from, &(outgoing_head){});
    for (uint64_t i = 0; i < count && !from.damaged; i++)
        value_take_bytes(&from, varint_read(&from));
    return from;
}

bool held_batch_is_sound(const held_batch *self) {
    value_reader rest = skip_events(self, self->facts.count);
    return !rest.damaged && rest.at == rest.end;
}

held_batch *held_batch_split(held_batch *self, uint64_t count) {
    buffer *plain = &self->plain;
    size_t head_length = (size_t)(skip_events(self, 0).at - plain->data);
    size_t front_length = (size_t)(skip_events(self, count).at - plain->data);
    held_batch *front = memory_zeroed(1, sizeof *front);
    front->facts = (outbox_batch){self->facts.first, count};
    buffer_append(&front->plain, plain->data, front_length);
    memmove(plain->data + head_length, plain->data + front_length, plain->length - front_length);
    plain->length -= front_length - head_length;
    self->facts.first += count;
    self->facts.count -= count;
    return front;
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
        event->refusal = nullptr;
        if (rest.damaged) return false;
        event->number = self->facts.first + i;
        event->head = &self->head;
        event->target = *target == '+' ? target + 1 : nullptr;
        event->payload = rest.at;
        event->length = (size_t)(rest.end - rest.at);
    }
    return from.at == from.end;
}
