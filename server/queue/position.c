// Places in a queue, and the positions of its readers.
#include "lib/eid.h"
#include "lib/time_text.h"
#include "queue/queue.h"

bool queue_place(const char *text, uint64_t next_eid, bool passes_eid, uint64_t *out, error *err) {
    int64_t ms;
    if (text[0] == 'z') return eid_bound(text, !passes_eid, out, err);
    if (strcmp(text, "earliest") == 0) {
        *out = 1;
    } else if (strcmp(text, "latest") == 0) {
        *out = next_eid > 0 ? next_eid : 1;
    } else if (time_parse(text, strlen(text), nullptr, nullptr, &ms, err)) {
        *out = eid_at_time(ms);
    } else {
        return error_set(err,
                         "\"%.80s\" is no place in a queue; give an eid, the start of one such as "
                         "\"z/2022/04/20\", an RFC 3339 time, \"earliest\" or \"latest\"",
                         text);
    }
    return true;
}

void queue_note_position(notes *out, const char *queue, uint64_t next_eid) {
    notes_set(out, queue, eid_format(next_eid - 1, &(eid_text){}), EID_LENGTH);
}

bool queue_read_position(const char *text, uint64_t *next_eid, error *err) {
    return eid_bound(text, false, next_eid, err) || error_wrap(err, "a stored position is damaged");
}

bool queue_first_unread(store *data, const char *queue, uint64_t *out, buffer *pipeline,
                        error *err) {
    notes readers = {};
    note reader;
    *out = EID_END;
    bool found = store_list_readers(data, queue, &readers, err);
    for (size_t cursor = 0; found && notes_next(&readers, &cursor, &reader);) {
        uint64_t next_eid;
        found = queue_read_position(reader.value, &next_eid, err);
        if (!found || next_eid >= *out) continue;
        *out = next_eid;
        pipeline->length = 0;
        buffer_append_text(pipeline, reader.key);
    }
    notes_free(&readers);
    return found;
}

bool queue_reset(store *data, const char *queue, int64_t to_ms, notes *out, error *err) {
    queue_extent all;
    if (!queue_create(data, queue, err) || !queue_find(data, queue, 0, &all, err)) return false;
    uint64_t next_eid = to_ms == INT64_MAX ? all.next_eid : eid_at_time(to_ms);
    queue_note_position(out, queue, next_eid < all.next_eid ? next_eid : all.next_eid);
    return true;
}
