// The calls that work on queues.
#include <inttypes.h>

#include "admin/errand.h"
#include "lib/eid.h"
#include "queue/queue.h"

typedef bool queue_action(errand *self, api_call *call, store *data, error *err);

static bool with_queue(errand *self, api_call *call, store_mode mode, queue_action *act) {
    error *err = &call->why.cause;
    queue_extent extent;
    store *data = store_open(call->owner->directory, mode, err);
    bool is_done = data != nullptr && store_measure_queue(data, call->name, 0, &extent, err) &&
                   (extent.exists ||
                    REFUSE(&call->why, REFUSAL_UNKNOWN, "there is no queue \"%s\"", call->name)) &&
                   act(self, call, data, err);
    store_close(data);
    return is_done;
}

// Leaves the text empty if the option is absent.
static bool read_place(api_call *call, const char *name, buffer *out) {
    if (!api_text(call, name, out)) return false;
    if (out->length == 0 || queue_place(out->data, 1, true, &(uint64_t){}, &call->why.cause)) {
        return true;
    }
    call->why.kind = REFUSAL_USAGE;
    return error_wrap(&call->why.cause, "`%s`", name);
}

static bool write_list(errand *self, api_call *call) {
    error *err = &call->why.cause;
    buffer lines = {};
    store *data = store_open(call->owner->directory, STORE_READ, err);
    bool written = data != nullptr && queue_list(data, true, &lines, err) &&
                   errand_write(self, lines.data, lines.length, err);
    store_close(data);
    buffer_free(&lines);
    return written;
}

bool api_queue_list(api_call *call) {
    return errand_start(call, JSON_LINES_TYPE, write_list);
}

static bool put_events(errand *self, api_call *call) {
    error *err = &call->why.cause;
    store *data = store_open(call->owner->directory, STORE_WRITE, err);
    if (data == nullptr) return false;
    queue_receipt stored = {};
    buffer line = {};
    bool is_done =
        queue_put_text(data, call->name, buffer_text(&call->body), call->body.length, &stored, err);
    store_close(data);
    if (stored.met_bad_line) call->why.kind = REFUSAL_USAGE;
    queue_write_receipt(&line, &stored);
    buffer_append_byte(&line, '\n');
    is_done = is_done && errand_write(self, line.data, line.length, err);
    buffer_free(&line);
    return is_done;
}

bool api_queue_put(api_call *call) {
    return queue_check_name(call->name, strlen(call->name), &call->why.cause) &&
           errand_start(call, JSON_TYPE, put_events);
}

static bool write_range(errand *self, api_call *call, store *data, error *err) {
    buffer start = {};
    buffer stop = {};
    queue_range range = {.limit = UINT64_MAX};
    bool written = read_place(call, "start", &start) && read_place(call, "stop", &stop) &&
                   api_count(call, "limit", &range.limit);
    range.start = start.data;
    range.stop = stop.data;
    written = written && queue_read(data, call->name, &range, errand_write, self, err);
    buffer_free(&start);
    buffer_free(&stop);
    return written;
}

static bool read_events(errand *self, api_call *call) {
    return with_queue(self, call, STORE_READ, write_range);
}

bool api_queue_read(api_call *call) {
    return errand_start(call, JSON_LINES_TYPE, read_events);
}

static bool write_lineage(errand *self, api_call *call, store *data, error *err) {
    const char *eid = buffer_text(&call->parts[1]);
    uint64_t limit = QUEUE_TRACED_BY_DEFAULT;
    call->why.kind = REFUSAL_USAGE;
    if (!api_count(call, "limit", &limit) || !eid_bound(eid, true, &(uint64_t){}, err)) {
        return false;
    }
    call->why.kind = REFUSAL_UNKNOWN;
    return queue_trace(data, call->name, eid, limit, errand_write, self, err);
}

static bool trace_event(errand *self, api_call *call) {
    return with_queue(self, call, STORE_READ, write_lineage);
}

bool api_queue_trace(api_call *call) {
    return errand_start(call, JSON_LINES_TYPE, trace_event);
}

static bool delete_events(errand *self, api_call *call, store *data, error *err) {
    buffer before = {};
    buffer members = {};
    bool force = false;
    uint64_t count = 0;
    call->why.kind = REFUSAL_REFUSED;
    bool is_done =
        read_place(call, "before", &before) && api_flag(call, "force", &force) &&
        (before.length > 0 || REFUSE(&call->why, REFUSAL_USAGE, "`before` is missing")) &&
        queue_trim(data, call->name, before.data, force, &count, err);
    buffer_printf(&members, ",\"trimmed\":%" PRIu64, count);
    is_done = is_done && errand_write_object(self, &members, err);
    buffer_free(&before);
    buffer_free(&members);
    return is_done;
}

static bool trim_queue(errand *self, api_call *call) {
    return with_queue(self, call, STORE_WRITE, delete_events);
}

bool api_queue_trim(api_call *call) {
    return errand_start(call, JSON_TYPE, trim_queue);
}
