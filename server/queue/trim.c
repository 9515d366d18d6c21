#include "lib/eid.h"
#include "queue/queue.h"

// In a transaction, so that no reader comes or moves back meanwhile.
static bool trim_read(store *data, const char *queue, uint64_t before_eid, bool *has_more,
                      error *err) {
    uint64_t unread;
    buffer reader = {};
    bool found = queue_first_unread(data, queue, &unread, &reader, err);
    buffer_free(&reader);
    return found &&
           store_trim_queue(data, queue, unread < before_eid ? unread : before_eid, has_more, err);
}

// A transaction that changes no page costs no sync, so a queue that a reader holds back is cheap.
bool queue_expire(store *data, const char *queue, uint64_t before_eid, bool *has_more, error *err) {
    queue_extent extent;
    if (!store_measure_queue(data, queue, 0, &extent, err)) return false;
    bool has_old = extent.count > 0 ? extent.first_eid < before_eid : extent.bytes > 0;
    if (!has_old && !*has_more) return true;
    return store_begin(data, err) &&
           store_end(data, trim_read(data, queue, before_eid, has_more, err), err);
}

static bool check_all_read(store *data, const char *queue, uint64_t before_eid, error *err) {
    uint64_t unread;
    buffer reader = {};
    queue_extent wanted;
    bool is_read = queue_first_unread(data, queue, &unread, &reader, err) &&
                   store_measure_queue(data, queue, unread, &wanted, err);
    if (is_read && wanted.count > 0 && wanted.first_eid < before_eid) {
        is_read = error_set(err,
                            "nothing was trimmed: the pipeline \"%s\" has yet to read %s and what "
                            "follows; trim before that, or give --force to have it miss them",
                            buffer_text(&reader), eid_format(wanted.first_eid, &(eid_text){}));
    }
    buffer_free(&reader);
    return is_read;
}

static bool begin_trim(store *data, const char *queue, const char *before, bool force,
                       uint64_t *count, error *err) {
    queue_extent all;
    queue_extent kept;
    uint64_t before_eid;
    if (!queue_find(data, queue, 0, &all, err) ||
        !queue_place(before, all.next_eid, false, &before_eid, err) ||
        !(force || check_all_read(data, queue, before_eid, err)) ||
        !store_measure_queue(data, queue, before_eid, &kept, err)) {
        return false;
    }
    *count = all.count - kept.count;
    return store_trim_queue(data, queue, before_eid, &(bool){false}, err);
}

bool queue_trim(store *data, const char *queue, const char *before, bool force, uint64_t *count,
                error *err) {
    bool done = store_begin(data, err) &&
                store_end(data, begin_trim(data, queue, before, force, count, err), err);
    for (bool has_more = true; done && has_more;) {
        done = store_begin(data, err) &&
               store_end(data, store_trim_queue(data, queue, 0, &has_more, err), err);
    }
    for (bool has_more = true; done && has_more;) {
        done = store_begin(data, err) && store_end(data, store_shrink(data, &has_more, err), err);
    }
    return done;
}
