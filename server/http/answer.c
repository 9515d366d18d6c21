// Answers, whole or streamed.
#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "codec/json_text.h"
#include "http/internal.h"

enum { STREAM_BLOCK_BYTES = 32 * 1024 };

#define RETRY_SECONDS "1"

void http_add_header(http_request *self, const char *name, const char *value) {
    http_client *client = (http_client *)self;
    assert(client->added_count < MAX_ADDED_HEADERS);
    client->added[client->added_count][0] = name;
    client->added[client->added_count++][1] = value;
}

static void give(http_client *self, unsigned status, const char *content_type,
                 struct MHD_Response *response, size_t length) {
    assert(response != nullptr && self->phase != CLIENT_RECEIVING);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    for (size_t i = 0; i < self->added_count; i++) {
        MHD_add_response_header(response, self->added[i][0], self->added[i][1]);
    }
    self->status = status;
    self->response = response;
    self->phase = CLIENT_RECEIVING;
    client_allow(self,
                 self->server->settings.patience_ms + (int64_t)(length / HTTP_LEAST_BYTES_PER_MS));
    client_resume(self);
}

void http_answer(http_request *self, unsigned status, const char *content_type, const char *body,
                 size_t length) {
    give((http_client *)self, status, content_type,
         MHD_create_response_from_buffer(length, (void *)body, MHD_RESPMEM_MUST_COPY), length);
}

static void write_refusal(buffer *out, const char *message) {
    buffer_append_text(out, "{\"error\":");
    json_write_message(out, message, strlen(message));
    buffer_append_text(out, "}\n");
}

void http_refuse(http_request *self, unsigned status, const char *format, ...) {
    error cause;
    va_list values;
    va_start(values, format);
    vsnprintf(cause.message, sizeof cause.message, format, values);
    va_end(values);
    buffer body = {};
    write_refusal(&body, cause.message);
    if (status == 503) http_add_header(self, MHD_HTTP_HEADER_RETRY_AFTER, RETRY_SECONDS);
    http_answer(self, status, "application/json", body.data, body.length);
    buffer_free(&body);
}

void client_cut_off(http_client *self, unsigned status, const char *message) {
    if (self->is_cut_off) return;
    self->is_cut_off = self->has_unread = true;
    buffer body = {};
    buffer whole = {};
    write_refusal(&body, message);
    buffer_printf(&whole,
                  "HTTP/1.1 %u %s\r\nConnection: close\r\n%sContent-Type: application/json\r\n"
                  "Content-Length: %zu\r\n\r\n%s",
                  status, MHD_get_reason_phrase_for(status),
                  status == 503 ? "Retry-After: " RETRY_SECONDS "\r\n" : "", body.length,
                  buffer_text(&body));
    send(self->fd, whole.data, whole.length, MSG_NOSIGNAL | MSG_DONTWAIT);
    buffer_free(&body);
    buffer_free(&whole);
}

static ssize_t read_stream(void *context, uint64_t offset, char *to, size_t room) {
    (void)offset;
    http_client *self = context;
    if (self->pulled_at == self->pulled.length && self->flow == HTTP_FLOW_MORE) {
        self->pulled_at = self->pulled.length = 0;
        self->flow = self->stream.pull(self->stream.context, &self->pulled);
    }
    size_t length = self->pulled.length - self->pulled_at;
    if (length > room) length = room;
    if (length > 0) {
        memcpy(to, self->pulled.data + self->pulled_at, length);
        self->pulled_at += length;
        client_allow(self, self->server->settings.patience_ms);
        return (ssize_t)length;
    }
    if (self->flow == HTTP_FLOW_END) return MHD_CONTENT_READER_END_OF_STREAM;
    if (self->flow == HTTP_FLOW_FAILED || self->server->is_closing) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    client_suspend(self);
    return 0;
}

void http_answer_stream(http_request *self, unsigned status, const char *content_type,
                        const http_stream *stream) {
    http_client *client = (http_client *)self;
    client->stream = *stream;
    client->flow = HTTP_FLOW_MORE;
    client->pulled_at = 0;
    give(client, status, content_type,
         MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                           client, nullptr),
         0);
}

void http_stream_wake(http_request *self) {
    client_resume((http_client *)self);
}
