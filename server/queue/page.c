#include "queue/page.h"

#include "codec/batch.h"
#include "lib/eid.h"
#include "queue/parcel.h"

static void write_text(buffer *out, const char *text, size_t length) {
    varint_write(out, length);
    buffer_append(out, text, length);
}

static const char *read_text(value_reader *from, size_t *length) {
    *length = varint_read(from);
    return value_take_bytes(from, *length);
}

void queue_head_pack(buffer *out, const queue_head *head) {
    buffer_append_text(out, format_name(head->kind));
    buffer_append_byte(out, '\0');
    write_text(out, head->writer, head->writer_length);
    write_text(out, head->columns, head->columns_length);
}

static void unpack_head(value_reader *from, queue_head *out) {
    const char *name = value_take_text(from);
    out->kind = from->damaged ? FORMAT_AUTO : format_named(name);
    from->damaged |= out->kind == FORMAT_AUTO;
    out->writer = read_text(from, &out->writer_length);
    out->columns = read_text(from, &out->columns_length);
}

static bool take_batch(void *context, stored_batch facts, const char *data) {
    buffer *room = context;
    size_t start = room->length;
    buffer_append(room, &facts, sizeof facts);
    parcel_unpack(room, data, facts.length);
    facts.length = room->length - start - sizeof facts;
    memcpy(room->data + start, &facts, sizeof facts);
    return room->length < BATCH_TARGET_BYTES * 3 / 4;
}

bool queue_page_fetch(queue_page *self, store *data, const char *queue, uint64_t from_eid,
                      buffer *room, error *err) {
    room->length = 0;
    buffer_reserve(room, 0);
    bool fetched = store_fetch_queue(data, queue, from_eid, take_batch, room, err);
    *self = (queue_page){queue, from_eid, .batches = {room->data, room->data + room->length}};
    return fetched;
}

static bool open_batch(queue_page *self) {
    stored_batch stored;
    if (self->batches.at == self->batches.end) return false;
    memcpy(&stored, self->batches.at, sizeof stored);
    const char *data = self->batches.at + sizeof stored;
    self->batches.at = data + stored.length;
    self->events = (value_reader){data, self->batches.at};
    self->next_eid = stored.first_eid;
    self->next_ordinal = stored.preceding;
    if (stored.kept_from > self->from_eid) self->from_eid = stored.kept_from;
    unpack_head(&self->events, &self->head);
    return true;
}

bool queue_page_next(queue_page *self, queue_event *out) {
    while (!self->events.damaged && (self->events.at < self->events.end || open_batch(self))) {
        size_t length;
        const char *packed = read_text(&self->events, &length);
        if (self->events.damaged) break;
        uint64_t eid = self->next_eid++;
        out->ordinal = self->next_ordinal++;
        if (eid < self->from_eid) continue;
        value_reader rest = {packed, packed + length};
        envelope_unpack(&rest, &out->facts);
        out->facts.eid = eid;
        out->head = &self->head;
        out->payload = rest.at;
        out->length = (size_t)(rest.end - rest.at);
        self->events.damaged = rest.damaged;
        return !rest.damaged;
    }
    return false;
}

bool queue_page_check(const queue_page *self, error *err) {
    return !self->events.damaged || error_set(err, "the queue \"%s\" is damaged at %s", self->queue,
                                              eid_format(self->next_eid, &(eid_text){}));
}
