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
    } else if (time_parse(text, strlen(text), NULL, NULL, &ms, err)) {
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
    notes_set(out, queue, eid_format(next_eid - 1, &(eid_text){0}), EID_LENGTH);
}

bool queue_read_position(const char *text, uint64_t *next_eid, error *err) {
    return eid_bound(text, false, next_eid, err) || error_wrap(err, "a stored position is damaged");
}

bool queue_first_unread(store *data, const char *queue, uint64_t *out, buffer *pipeline,
                        error *err) {
    notes readers = {0};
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

bool queue_reset(store *data, const char *pipeline, const char *owner, int64_t to_ms, error *err) {
    notes saved = {0};
    notes moved = {0};
    note position;
    bool done = store_load_notes(data, pipeline, owner, &saved, err);
    if (done && saved.packed.length == 0) {
        done = error_set(err, "the pipeline \"%s\" has not opened that queue yet", pipeline);
    }
    for (size_t cursor = 0; done && notes_next(&saved, &cursor, &position);) {
        queue_extent extent;
        done = queue_find(data, position.key, 0, &extent, err);
        if (!done) break;
        queue_note_position(&moved, position.key,
                            to_ms == INT64_MAX ? extent.next_eid : eid_at_time(to_ms));
    }
    done = done && store_put_notes(data, pipeline, owner, &moved, err);
    notes_free(&saved);
    notes_free(&moved);
    return done;
}
