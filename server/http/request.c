// Takes in a request and hands it to the handlers.
#include <stdlib.h>

#include "http/internal.h"

// A refused body up to this size is read, which keeps the connection for the next request.
enum { MAX_SKIPPED_BYTES = 64 * 1024 };

static const char TOO_LARGE[] = "the body is over the limit of %zu bytes";

const char *http_header(http_request *self, const char *name) {
    return MHD_lookup_connection_value(((http_client *)self)->connection, MHD_HEADER_KIND, name);
}

typedef struct header_visit {
    http_header_visitor *visit;
    void *context;
} header_visit;

static enum MHD_Result visit_header(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value) {
    (void)kind;
    const header_visit *caller = context;
    caller->visit(caller->context, name, value != nullptr ? value : "");
    return MHD_YES;
}

void http_each_header(http_request *self, http_header_visitor *visit, void *context) {
    MHD_get_connection_values(((http_client *)self)->connection, MHD_HEADER_KIND, visit_header,
                              &(header_visit){visit, context});
}

void http_unescape(buffer *out, const char *text, size_t length) {
    size_t start = out->length;
    buffer_append(out, text, length);
    buffer_text(out);
    out->length = start + MHD_http_unescape(out->data + start);
}

bool http_query(http_request *self, const char *name, buffer *out) {
    const char *value = nullptr;
    size_t length = 0;
    if (MHD_lookup_connection_value_n(((http_client *)self)->connection, MHD_GET_ARGUMENT_KIND,
                                      name, strlen(name), &value, &length) != MHD_YES) {
        return false;
    }
    http_unescape(out, value, length);
    return true;
}

typedef struct parameter_visit {
    http_parameter_visitor *visit;
    void *context;
} parameter_visit;

static enum MHD_Result visit_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                       const char *value) {
    (void)kind;
    const parameter_visit *request = context;
    buffer plain_name = {};
    buffer plain_value = {};
    http_unescape(&plain_name, name, strlen(name));
    http_unescape(&plain_value, value, value != nullptr ? strlen(value) : 0);
    request->visit(request->context, plain_name.data, plain_value.data, plain_value.length);
    buffer_free(&plain_name);
    buffer_free(&plain_value);
    return MHD_YES;
}

void http_each_parameter(http_request *self, http_parameter_visitor *visit, void *context) {
    MHD_get_connection_values(((http_client *)self)->connection, MHD_GET_ARGUMENT_KIND,
                              visit_parameter, &(parameter_visit){visit, context});
}

static void stop_counting(http_client *self) {
    self->server->buffered -= self->counted;
    self->counted = 0;
}

void client_end_request(http_client *self) {
    stop_counting(self);
    buffer_free(&self->request.body);
    buffer_free(&self->pulled);
    if (self->response != nullptr) MHD_destroy_response(self->response);
    if (self->stream.release != nullptr) self->stream.release(self->stream.context);
    self->response = nullptr;
    self->stream = (http_stream){};
    self->phase = CLIENT_IDLE;
}

static enum MHD_Result send_answer(http_client *self) {
    enum MHD_Result queued = MHD_queue_response(self->connection, self->status, self->response);
    MHD_destroy_response(self->response);
    self->response = nullptr;
    return queued;
}

static enum MHD_Result take_head(http_client *self, const char *method, const char *path) {
    const http_settings *settings = &self->server->settings;
    http_request *request = &self->request;
    *request = (http_request){method, path, {}, HTTP_DEFAULT_MAX_BODY, settings->patience_ms};
    self->phase = CLIENT_SENDING;
    self->since_ms = (int64_t)uv_now(self->deadline.loop);
    self->received = self->added_count = 0;
    if (settings->on_head != nullptr) settings->on_head(settings->context, request);
    const char *stated = http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t declared = stated != nullptr ? strtoull(stated, nullptr, 10) : 0;
    if (self->response == nullptr && declared > request->max_body) {
        http_refuse(request, 413, TOO_LARGE, request->max_body);
    }
    if (self->response == nullptr) {
        client_allow(self, request->patience_ms);
        return MHD_YES;
    }
    self->has_unread = declared > MAX_SKIPPED_BYTES || declared > request->max_body ||
                       http_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING) != nullptr ||
                       http_header(request, MHD_HTTP_HEADER_EXPECT) != nullptr;
    return self->has_unread ? send_answer(self) : MHD_YES;
}

static enum MHD_Result take_bytes(http_client *self, const char *bytes, size_t length) {
    http_server *server = self->server;
    http_request *request = &self->request;
    if (self->response != nullptr) return MHD_YES;
    self->received += length;
    if (self->received > request->max_body) {
        error cause;
        error_set(&cause, TOO_LARGE, request->max_body);
        client_cut_off(self, 413, cause.message);
        return MHD_NO;
    }
    // A body that is alone always has room, whatever its own limit.
    if (server->buffered > self->counted &&
        server->buffered + length > server->settings.max_buffered) {
        client_cut_off(self, 503, "too many bodies are arriving at once");
        return MHD_NO;
    }
    buffer_append(&request->body, bytes, length);
    server->buffered += length;
    self->counted += length;
    // What has come earns time, but never more than the patience.
    int64_t now_ms = (int64_t)uv_now(self->deadline.loop);
    self->since_ms += (int64_t)(self->received / HTTP_LEAST_BYTES_PER_MS -
                                (self->received - length) / HTTP_LEAST_BYTES_PER_MS);
    if (self->since_ms > now_ms) self->since_ms = now_ms;
    client_allow(self, self->since_ms + request->patience_ms - now_ms);
    return MHD_YES;
}

static enum MHD_Result take_end(http_client *self) {
    const http_settings *settings = &self->server->settings;
    if (self->phase == CLIENT_SENDING) {
        self->phase = CLIENT_WAITING;
        stop_counting(self);
        buffer_text(&self->request.body);
        settings->on_request(settings->context, &self->request);
    }
    if (self->response != nullptr) return send_answer(self);
    client_suspend(self);
    return MHD_YES;
}

enum MHD_Result client_on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *length, void **request_context) {
    (void)version;
    http_client *self =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (self->is_cut_off) return MHD_NO;
    if (*request_context == nullptr) {
        if (((http_server *)context)->is_closing) {
            client_cut_off(self, 503, "the server is stopping");
            return MHD_NO;
        }
        *request_context = self;
        return take_head(self, method, path);
    }
    size_t given = *length;
    *length = 0;
    return given > 0 ? take_bytes(self, bytes, given) : take_end(self);
}
