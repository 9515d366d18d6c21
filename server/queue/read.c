// Reading a stretch of a queue, and following an event's lineage.
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "lib/eid.h"
#include "queue/queue.h"
#include "queue/show.h"

// Pipelines can pass an event round a circle of queues.
enum { MAX_HOPS = 1000 };

typedef struct walk {
    store *data;
    store_visitor *emit;
    void *context;
    envelope_printer printer;
    buffer room;
    uint64_t next_eid;
    uint64_t end_eid;
    uint64_t left; // to show
    uint64_t seen;
    int hop;        // -1 unless tracing
    buffer parents; // the lineage of all that was seen at this hop
    buffer merged;
} walk;

static void walk_free(walk *self) {
    printer_free(&self->printer);
    buffer_free(&self->room);
    buffer_free(&self->parents);
    buffer_free(&self->merged);
}

static bool flush(walk *self, error *err) {
    buffer *out = &self->printer.out;
    bool emitted = out->length == 0 || self->emit(self->context, out->data, out->length, err);
    out->length = 0;
    return emitted;
}

static value_reader reader_of(const char *bytes, size_t length) {
    return length > 0 ? (value_reader){bytes, bytes + length} : (value_reader){};
}

static void swap_buffers(buffer *a, buffer *b) {
    buffer kept = *a;
    *a = *b;
    *b = kept;
}

static void visit(walk *self, const char *queue, const queue_event *event) {
    buffer *out = &self->printer.out;
    self->seen++;
    if (self->hop >= 0) {
        self->merged.length = 0;
        lineage_merge(&self->merged, reader_of(self->parents.data, self->parents.length),
                      reader_of(event->facts.lineage, event->facts.lineage_length));
        swap_buffers(&self->parents, &self->merged);
    }
    if (self->left == 0) return;
    self->left--;
    buffer_append_byte(out, '{');
    if (self->hop >= 0) buffer_printf(out, "\"hop\":%d,", self->hop);
    printer_write_event(&self->printer, queue, event);
    buffer_append_text(out, "}\n");
}

static bool wants_more(const walk *self) {
    return self->next_eid < self->end_eid && (self->left > 0 || self->hop >= 0);
}

// Goes on to the end of the range or of the queue.
static bool walk_on(walk *self, const char *queue, error *err) {
    for (uint64_t from_eid = 0; from_eid != self->next_eid && wants_more(self);) {
        queue_page page;
        queue_event event;
        from_eid = self->next_eid;
        if (!queue_page_fetch(&page, self->data, queue, from_eid, &self->room, err)) return false;
        while (wants_more(self) && queue_page_next(&page, &event)) {
            self->next_eid = event.facts.eid + 1;
            if (event.facts.eid < self->end_eid) visit(self, queue, &event);
        }
        if (!flush(self, err) || !queue_page_check(&page, err)) return false;
    }
    return true;
}

static bool follow(walk *self, const char *queue, error *err) {
    int bell = -1;
    bool going = true;
    while (going && wants_more(self)) {
        going = bell_listen(&bell, self->data, queue, err) && walk_on(self, queue, err);
        if (going && wants_more(self)) poll(&(struct pollfd){bell, POLLIN}, 1, -1);
    }
    if (bell >= 0) close(bell);
    return going;
}

bool queue_read(store *data, const char *queue, const queue_range *range, store_visitor *emit,
                void *context, error *err) {
    walk self = {data,     emit, context, .next_eid = 1, .end_eid = EID_END, .left = range->limit,
                 .hop = -1};
    queue_extent all;
    if (!queue_find(data, queue, 0, &all, err) ||
        (range->start != nullptr &&
         !queue_place(range->start, all.next_eid, true, &self.next_eid, err)) ||
        (range->stop != nullptr &&
         !queue_place(range->stop, all.next_eid, true, &self.end_eid, err))) {
        return false;
    }
    if (!range->follow && all.next_eid < self.end_eid) self.end_eid = all.next_eid;
    bool done = (range->follow ? follow : walk_on)(&self, queue, err);
    walk_free(&self);
    return done;
}

// A span's events may be trimmed, or lie among others that had no part in the result.
static bool walk_span(walk *self, const lineage_span *span, uint64_t limit, error *err) {
    char *queue = text_copy_length(span->queue, span->queue_length);
    self->next_eid = span->first_eid;
    self->end_eid = span->last_eid + 1;
    self->left = limit;
    self->seen = 0;
    bool walked = walk_on(self, queue, err);
    free(queue);
    if (!walked || self->hop == 0 || (self->seen == span->units && self->seen <= limit))
        return walked;
    buffer *out = &self->printer.out;
    buffer_printf(out, "{\"hop\":%d,", self->hop);
    printer_write_span(&self->printer, span);
    buffer_printf(out, ",\"found\":%" PRIu64 ",\"shown\":%" PRIu64 "}\n", self->seen,
                  limit - self->left);
    return flush(self, err);
}

bool queue_trace(store *data, const char *queue, const char *eid, uint64_t limit,
                 store_visitor *emit, void *context, error *err) {
    uint64_t number;
    queue_extent from;
    if (!eid_bound(eid, true, &number, err) || !queue_find(data, queue, number, &from, err)) {
        return false;
    }
    if (from.count == 0 || strcmp(eid_format(from.first_eid, &(eid_text){}), eid) != 0) {
        return error_set(err, "the queue \"%s\" has no event %s", queue, eid);
    }
    walk self = {data, emit, context};
    buffer spans = {};
    lineage_add(&spans, &(lineage_span){queue, (uint32_t)strlen(queue), number, number, 1});
    bool going = true;
    for (; going && spans.length > 0; self.hop++) {
        value_reader rest = reader_of(spans.data, spans.length);
        lineage_span span;
        going =
            self.hop <= MAX_HOPS || error_set(err, "the lineage is over %d hops long", MAX_HOPS);
        while (going && lineage_next(&rest, &span)) going = walk_span(&self, &span, limit, err);
        swap_buffers(&spans, &self.parents);
        self.parents.length = 0;
    }
    buffer_free(&spans);
    walk_free(&self);
    return going;
}
