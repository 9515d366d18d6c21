#include "connectors/stream.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/files.h"

enum { KEPT_BUFFER_BYTES = 1024 * 1024 };

// Several sinks may share standard output, and a pipe splits a large write wherever it fills up.
static pthread_mutex_t stdout_lock = PTHREAD_MUTEX_INITIALIZER;

static bool send_bytes(stream *self, span bytes, error *err) {
    if (self->fd == STDOUT_FILENO) pthread_mutex_lock(&stdout_lock);
    bool sent = files_write_all(self->fd, bytes.data, bytes.length);
    if (self->fd == STDOUT_FILENO) pthread_mutex_unlock(&stdout_lock);
    if (sent) return true;
    if (errno != EPIPE) return error_system(err, "cannot write to %s", self->name);
    return error_set(err, "cannot write to %s: its reader has closed the pipe", self->name);
}

static bool put(stream *self, span bytes, bool end_frame, error *err) {
    if (self->compressor == nullptr) return send_bytes(self, bytes, err);
    self->in_frame = !end_frame;
    self->has_frame = true;
    buffer *out = &self->compressed;
    buffer_reset(out, KEPT_BUFFER_BYTES);
    return compressor_write(self->compressor, bytes.data, bytes.length, end_frame, out, err) &&
           send_bytes(self, (span){out->data, out->length}, err);
}

bool stream_write(stream *self, const sink_events *events, error *err) {
    span body = {events->data, events->length};
    self->layout.format = events->format;
    if (!layout_is_verbatim(events->format)) {
        buffer_reset(&self->body, KEPT_BUFFER_BYTES);
        layout_add(events->format, &self->body, body, events->lengths, events->count);
        body = (span){self->body.data, self->body.length};
    }
    span header = {events->header, events->header_length};
    return put(self, layout_open(&self->layout, header, body.length), false, err) &&
           put(self, body, false, err);
}

bool stream_flush(stream *self, checkpoint_reason reason, error *err) {
    bool last = reason != CHECKPOINT_RUNNING;
    span ending = last ? layout_ending(&self->layout) : (span){};
    // No bytes at all would not be valid gzip or zstd.
    bool needed = self->in_frame || ending.length > 0 || (last && !self->has_frame);
    return !needed || put(self, ending, true, err);
}

void stream_free(stream *self) {
    compressor_free(self->compressor);
    buffer_free(&self->body);
    buffer_free(&self->compressed);
}
