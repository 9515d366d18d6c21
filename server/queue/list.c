#include <inttypes.h>

#include "codec/json_text.h"
#include "lib/eid.h"
#include "queue/queue.h"

typedef struct listing {
    store *data;
    bool as_json;
    int name_width;
    buffer *out;
} listing;

static bool write_reader(const listing *self, const char *queue, const note *reader, bool is_first,
                         error *err) {
    uint64_t next_eid;
    queue_extent unread;
    if (!queue_read_position(reader->value, &next_eid, err) ||
        !store_measure_queue(self->data, queue, next_eid, &unread, err)) {
        return false;
    }
    if (!self->as_json) {
        buffer_printf(self->out, "%s%s (%" PRIu64 " unread)", is_first ? "" : ", ", reader->key,
                      unread.count);
        return true;
    }
    buffer_append_text(self->out, is_first ? "{\"pipeline\":" : ",{\"pipeline\":");
    json_write_message(self->out, reader->key, strlen(reader->key));
    if (next_eid > 1) buffer_printf(self->out, ",\"position\":\"%s\"", reader->value);
    buffer_printf(self->out, ",\"lag\":%" PRIu64 "}", unread.count);
    return true;
}

static void write_extent(const listing *self, const char *queue, const queue_extent *all) {
    eid_text last;
    eid_format(all->next_eid - 1, &last);
    if (!self->as_json) {
        buffer_printf(self->out, "%-*s  %10" PRIu64 "  %12" PRIu64 "  %-*s  ", self->name_width,
                      queue, all->count, all->bytes, EID_LENGTH, all->count > 0 ? last.text : "-");
        return;
    }
    buffer_append_text(self->out, "{\"name\":");
    json_write_message(self->out, queue, strlen(queue));
    buffer_printf(self->out, ",\"events\":%" PRIu64 ",\"bytes\":%" PRIu64, all->count, all->bytes);
    if (all->count > 0) {
        buffer_printf(self->out, ",\"first\":\"%s\",\"last\":\"%s\"",
                      eid_format(all->first_eid, &(eid_text){}), last.text);
    }
    buffer_append_text(self->out, ",\"readers\":[");
}

static bool write_queue(const listing *self, const char *queue, error *err) {
    queue_extent all;
    notes readers = {};
    note reader;
    size_t count = 0;
    bool listed = queue_find(self->data, queue, 0, &all, err) &&
                  store_list_readers(self->data, queue, &readers, err);
    if (listed) write_extent(self, queue, &all);
    for (size_t cursor = 0; listed && notes_next(&readers, &cursor, &reader); count++) {
        listed = write_reader(self, queue, &reader, count == 0, err);
    }
    buffer_append_text(self->out, self->as_json ? "]}\n" : count > 0 ? "\n" : "-\n");
    notes_free(&readers);
    return listed;
}

bool queue_list(store *data, bool as_json, buffer *out, error *err) {
    listing self = {data, as_json, (int)strlen("QUEUE"), out};
    notes queues = {};
    note queue;
    bool listed = store_list_queues(data, &queues, err);
    for (size_t cursor = 0; notes_next(&queues, &cursor, &queue);) {
        if ((int)strlen(queue.key) > self.name_width) self.name_width = (int)strlen(queue.key);
    }
    if (!as_json) {
        buffer_printf(out, "%-*s  %10s  %12s  %-*s  READERS\n", self.name_width, "QUEUE", "EVENTS",
                      "BYTES", EID_LENGTH, "LAST");
    }
    for (size_t cursor = 0; listed && notes_next(&queues, &cursor, &queue);) {
        listed = write_queue(&self, queue.key, err);
    }
    notes_free(&queues);
    return listed;
}
