// neap.queue as a source.
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "connectors/waker.h"
#include "lib/eid.h"
#include "queue/connector.h"
#include "queue/page.h"
#include "queue/queue.h"
#include "store/keyed.h"

typedef struct queue_source {
    connector_host *host;
    const char *queue;
    store *data; // a connection of its own, since the host's is busy throughout a commit
    waker *alarm;
    int bell;
    _Atomic uint64_t next_eid;
    uint64_t end_eid;
    uint64_t left;
    bool waits; // for events before `end_eid` that are not there yet
} queue_source;

static void source_close(void *source) {
    queue_source *self = source;
    waker_close(self->alarm);
    if (self->bell >= 0) close(self->bell);
    store_close_reader(self->host->store, self->data);
    free(self);
}

// A first position is saved at once: it keeps `retention` off the events, and pins "latest".
static bool find_start(queue_source *self, const queue_extent *all, error *err) {
    connector_host *host = self->host;
    const char *saved = notes_get(&host->saved, self->queue);
    uint64_t next_eid = 0;
    if (saved != nullptr ? !queue_read_position(saved, &next_eid, err)
                         : !queue_place(option_text(host->options, "start", "earliest"),
                                        all->next_eid, true, &next_eid, err)) {
        return false;
    }
    self->next_eid = next_eid;
    if (saved != nullptr) return true;
    notes position = {};
    queue_note_position(&position, self->queue, next_eid);
    bool is_saved = host->save(host, &position, err);
    notes_free(&position);
    return is_saved;
}

static bool find_range(queue_source *self, error *err) {
    const char *stop = option_text(self->host->options, "stop", nullptr);
    queue_extent all;
    if (!queue_find(self->data, self->queue, 0, &all, err) || !find_start(self, &all, err) ||
        (stop != nullptr && !queue_place(stop, all.next_eid, true, &self->end_eid, err))) {
        return false;
    }
    if (!self->waits && all.next_eid < self->end_eid) self->end_eid = all.next_eid;
    return true;
}

static void *source_open(connector_host *host, error *err) {
    if (!queue_require_store(host, err)) return nullptr;
    queue_source *self = memory_zeroed(1, sizeof *self);
    self->host = host;
    self->queue = option_text(host->options, "queue", nullptr);
    self->bell = -1;
    self->end_eid = EID_END;
    self->left = (uint64_t)option_number(host->options, "limit", 0x1p62);
    self->waits = host->follow;
    if (queue_create(host->store, self->queue, err) &&
        (self->data = store_open_reader(host->store, err)) != nullptr && find_range(self, err) &&
        (!self->waits || (self->alarm = waker_new(host, err)) != nullptr)) {
        return self;
    }
    source_close(self);
    return nullptr;
}

static bool set_format(const queue_source *self, const queue_head *head, batch *out, error *err) {
    format given = self->host->format;
    bool has_rows = format_has_columns(head->kind);
    out->format = given != FORMAT_AUTO ? given : has_rows ? head->kind : FORMAT_JSONL;
    if (!format_has_columns(out->format)) return true;
    out->delimiter = (has_rows ? head->kind : given) == FORMAT_TSV ? '\t' : ',';
    return head->columns_length == 0 ||
           csv_split(&out->columns, head->columns, head->columns_length, out->delimiter, err);
}

static bool decodes_alike(const queue_head *a, const queue_head *b) {
    return a->kind == b->kind &&
           bytes_compare(a->columns, a->columns_length, b->columns, b->columns_length) == 0;
}

static void add_record(batch *out, queue_event *event) {
    batch_add(out, (size_t)(event->payload - out->data.data), event->length, event->ordinal, 0);
    event->facts.lineage_length = 0;
    batch_wrap_last(out, &event->facts);
    // JSON that was queued as bytes may be laid out over lines.
    if (out->format == FORMAT_JSONL && memchr(event->payload, '\n', event->length) != nullptr) {
        out->format = FORMAT_JSON;
    }
}

static bool fill(queue_source *self, batch *out, error *err) {
    queue_page page;
    queue_event event;
    queue_head first = {};
    uint64_t next_eid = self->next_eid;
    if (!queue_page_fetch(&page, self->data, self->queue, next_eid, &out->data, err)) return false;
    while (self->left > 0 && !batch_has_enough(out) && queue_page_next(&page, &event)) {
        if (event.facts.eid >= self->end_eid) {
            self->waits = false;
            break;
        }
        if (out->count == 0) {
            first = *event.head;
            if (!set_format(self, &first, out, err)) return false;
        } else if (!decodes_alike(&first, event.head)) {
            break;
        }
        add_record(out, &event);
        next_eid = event.facts.eid + 1;
        self->left--;
    }
    self->next_eid = next_eid;
    return out->count > 0 || queue_page_check(&page, err);
}

static int64_t ms_until_end(const queue_source *self) {
    return (int64_t)(self->end_eid / EIDS_PER_MS) + 1 - clock_wall_ms();
}

// Once the clock has passed `stop`, only the writer that has the lock can still add anything.
static bool stop_waiting_if_due(queue_source *self, error *err) {
    if (!self->waits || ms_until_end(self) > 0) return true;
    self->waits = false;
    if (!store_begin(self->host->store, err)) return false;
    store_rollback(self->host->store);
    return true;
}

static read_result source_read(void *source, batch *out, error *err) {
    queue_source *self = source;
    if (self->left == 0 || self->next_eid >= self->end_eid) return READ_END;
    if (!stop_waiting_if_due(self, err) ||
        (self->waits && !bell_listen(&self->bell, self->data, self->queue, err)) ||
        !fill(self, out, err)) {
        return READ_FAILED;
    }
    if (out->count > 0) {
        buffer_append_text(&out->partition, self->queue);
        queue_note_position(&out->position, self->queue, self->next_eid);
        return READ_BATCH;
    }
    if (!self->waits) return READ_END;
    if (self->end_eid != EID_END) waker_after(self->alarm, ms_until_end(self));
    return waker_on_input(self->alarm, self->bell, err) ? READ_WAIT : READ_FAILED;
}

static uint64_t source_lag(void *source) {
    queue_source *self = source;
    queue_extent unread;
    error ignored; // `read` meets it too
    store_measure_queue(self->data, self->queue, self->next_eid, &unread, &ignored);
    return unread.count;
}

static bool source_reset(connector_host *host, int64_t to_ms, notes *out, error *err) {
    return queue_reset(host->store, option_text(host->options, "queue", nullptr), to_ms, out, err);
}

const source_class QUEUE_SOURCE = {
    .open = source_open,
    .read = source_read,
    .lag = source_lag,
    .close = source_close,
    .reset = source_reset,
    .resets_to_time = true,
    .lag_unit = "events",
    .has_envelopes = true,
    .has_times = true,
    .has_eids = true,
};
