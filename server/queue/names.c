#include "codec/simd.h"
#include "queue/queue.h"

enum { MAX_QUEUE_NAME_BYTES = 200 };

bool queue_check_name(const char *name, size_t length, error *err) {
    if (length == 0 || length > MAX_QUEUE_NAME_BYTES) {
        return error_set(err, "a queue's name has 1 to %d bytes, not %zu", MAX_QUEUE_NAME_BYTES,
                         length);
    }
    bool is_text = utf8_is_valid(name, length);
    // C1 controls are 0xC2 and then 0x80 to 0x9F.
    for (const unsigned char *at = (const unsigned char *)name; is_text && length-- > 0; at++) {
        is_text = *at >= ' ' && *at != 0x7f && (*at != 0xc2 || at[1] > 0x9f);
    }
    return is_text || error_set(err, "a queue's name must be UTF-8 with no control characters");
}

bool queue_create(store *data, const char *queue, error *err) {
    queue_extent extent;
    if (!store_measure_queue(data, queue, 0, &extent, err)) return false;
    if (extent.exists) return true;
    return store_begin(data, err) &&
           store_end(data, store_append_queue(data, queue, nullptr, 0, 0, 1, &(uint64_t){}, err),
                     err);
}

bool queue_find(store *data, const char *queue, uint64_t from_eid, queue_extent *out, error *err) {
    return store_measure_queue(data, queue, from_eid, out, err) &&
           (out->exists || error_set(err, "%s has no queue \"%s\"; `neap queue list` names them",
                                     store_directory(data), queue));
}
