#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "codec/framer.h"
#include "codec/json_document.h"
#include "lib/eid.h"
#include "queue/page.h"
#include "queue/queue.h"

static const char WRITER[] = "put";

typedef struct putting {
    const char *queue;
    queue_receipt *stored;
    parcel waiting;
    batch lines;
    buffer head;
    buffer event;
    json_document document;
    json_scanner *scanner;
} putting;

static bool begin(putting *self, store *data, const char *queue, queue_receipt *out, error *err) {
    *out = (queue_receipt){};
    *self = (putting){queue, out, .waiting.data = data, .scanner = json_scanner_new()};
    queue_head_pack(&self->head, &(queue_head){FORMAT_JSONL, WRITER, strlen(WRITER)});
    return queue_check_name(queue, strlen(queue), err) && queue_create(data, queue, err);
}

static bool check_line(putting *self, const record *line, error *err) {
    const batch *lines = &self->lines;
    json_document_clear(&self->document);
    self->document.text = lines->data.data;
    if (line->problem != 0) {
        error_set(err, "%s", lines->problems.data + line->problem - 1);
    } else if (json_parse(&self->document, self->scanner, line->start, line->length, err) != 0) {
        return true;
    }
    self->stored->met_bad_line = true;
    return error_wrap(err, "line %" PRIu64, line->line);
}

static bool add_lines(putting *self, error *err) {
    const batch *lines = &self->lines;
    int64_t now_ms = clock_wall_ms();
    self->event.length = 0;
    envelope_pack(&self->event, &(envelope){now_ms, now_ms, .has_time = true});
    size_t envelope_length = self->event.length;
    for (const record *line = lines->records; line < lines->records + lines->count; line++) {
        if (!check_line(self, line, err)) return false;
        self->event.length = envelope_length;
        buffer_append(&self->event, lines->data.data + line->start, line->length);
        uint32_t length = (uint32_t)self->event.length;
        parcel_events added = {self->queue, &self->head, self->event.data, &length, 1};
        if (!parcel_add(&self->waiting, &added, err)) return false;
    }
    return true;
}

static bool commit(putting *self, error *err) {
    if (self->waiting.queues.packed.length == 0) return true;
    store *data = self->waiting.data;
    parcel_pack(&self->waiting);
    bell_grip bells = {};
    queue_receipt receipt = *self->stored;
    bool committed = store_begin(data, err) &&
                     store_end(data, parcel_store(&self->waiting, &bells, &receipt, err), err);
    bell_ring(&bells);
    parcel_clear(&self->waiting);
    if (committed) *self->stored = receipt;
    return committed;
}

static void add_what_is_stored(const queue_receipt *stored, error *err) {
    error cause = *err;
    if (stored->count == 0) {
        error_set(err, "%s; nothing was stored", cause.message);
        return;
    }
    error_set(err, "%s; the first %" PRIu64 " %s stored (%s to %s), and nothing after",
              cause.message, stored->count, stored->count == 1 ? "event was" : "events were",
              eid_format(stored->first_eid, &(eid_text){}),
              eid_format(stored->last_eid, &(eid_text){}));
}

static bool finish(putting *self, bool is_whole, error *err) {
    bool done = (is_whole || self->stored->met_bad_line) && commit(self, err) && is_whole;
    if (!done) add_what_is_stored(self->stored, err);
    parcel_clear(&self->waiting);
    batch_free(&self->lines);
    buffer_free(&self->head);
    buffer_free(&self->event);
    json_document_free(&self->document);
    json_scanner_free(self->scanner);
    return done;
}

bool queue_put_text(store *data, const char *queue, const char *text, size_t length,
                    queue_receipt *out, error *err) {
    putting self;
    bool begun = begin(&self, data, queue, out, err);
    buffer_append(&self.lines.data, text, length);
    return finish(
        &self, begun && frame_all(&self.lines, FORMAT_JSONL, nullptr, err) && add_lines(&self, err),
        err);
}

static bool has_input(int fd, int wait_ms) {
    return poll(&(struct pollfd){fd, POLLIN}, 1, wait_ms) > 0;
}

static bool read_lines(putting *self, framer *cutter, int fd, bool *has_ended, error *err) {
    batch *lines = &self->lines;
    batch_clear(lines);
    framer_begin(cutter, lines);
    ssize_t length;
    do {
        has_input(fd, -1);
        length = read(fd, buffer_reserve(&lines->data, BATCH_TARGET_BYTES), BATCH_TARGET_BYTES);
    } while (length < 0 && (errno == EINTR || errno == EAGAIN));
    if (length < 0) return error_system(err, "cannot read the input");
    lines->data.length += (size_t)length;
    *has_ended = length == 0;
    return framer_cut(cutter, lines, *has_ended ? FRAME_END : FRAME_MORE, err);
}

bool queue_put_stream(store *data, const char *queue, int fd, queue_receipt *out, error *err) {
    putting self;
    frame_state start = frame_start(FORMAT_JSONL);
    framer *cutter = framer_new(&start, nullptr, "the input");
    bool going = begin(&self, data, queue, out, err);
    for (bool has_ended = false; going && !has_ended;) {
        going = read_lines(&self, cutter, fd, &has_ended, err) && add_lines(&self, err);
        if (going && (parcel_is_full(&self.waiting) || !has_input(fd, 0)))
            going = commit(&self, err);
    }
    framer_free(cutter);
    return finish(&self, going, err);
}

void queue_write_receipt(buffer *out, const queue_receipt *receipt) {
    buffer_printf(out, "{\"stored\":%" PRIu64, receipt->count);
    if (receipt->count > 0) {
        buffer_printf(out, ",\"first\":\"%s\",\"last\":\"%s\"",
                      eid_format(receipt->first_eid, &(eid_text){}),
                      eid_format(receipt->last_eid, &(eid_text){}));
    }
    buffer_append_byte(out, '}');
}
