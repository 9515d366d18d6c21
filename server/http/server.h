// An HTTP server on a libuv loop, over libmicrohttpd. Only the loop's thread may call, and nothing
// wakes that thread while no client is connected.
#pragma once

#include <stdint.h>
#include <uv.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
    HTTP_MAX_HEAD_BYTES = 32 * 1024, // with the library's own index of the headers
    HTTP_MAX_CONNECTIONS = 4096,
    HTTP_PATIENCE_MS = 30000,
    HTTP_IDLE_PATIENCES = 3,            // between two requests; longer than proxies wait
    HTTP_LEAST_BYTES_PER_MS = 8,        // a body that is slower runs out of patience
    HTTP_DEFAULT_MAX_BODY = 1024 * 1024 // unless `on_head` says otherwise
};

typedef struct http_server http_server;

// Valid until it is answered, or until `on_head` returns without an answer.
typedef struct http_request {
    const char *method;
    const char *path; // as it was sent, with its percent escapes, and without the query
    buffer body;      // whole by `on_request`, which may take it
    // `on_head` may change these two.
    size_t max_body;     // a longer one gets 413
    int64_t patience_ms; // for the body
} http_request;

typedef struct http_settings {
    void *context;
    // Optional. Sees a request before its body is read, and may answer it there and then.
    void (*on_head)(void *context, http_request *request);
    // Must answer, now or later.
    void (*on_request)(void *context, http_request *request);
    // These may be 0.
    size_t max_buffered; // bytes of all the bodies that are arriving; past it they get 503
    unsigned max_connections;
    int64_t patience_ms; // for a client to send its headers, or to take an answer
} http_settings;

// Takes over `listener`, a TCP or Unix socket, even if it fails.
http_server *http_server_new(uv_loop_t *loop, int listener, const http_settings *settings,
                             error *err);
// Not from a handler. Sends the answers given so far, as far as that needs no waiting, and 503 for
// the other requests, which are no longer valid. The loop runs on until closing handles are done.
void http_server_close(http_server *self);
// Whether the body of some request is still arriving.
bool http_server_is_receiving(const http_server *self);

// NULL if it is absent. The name's letter case does not matter.
const char *http_header(http_request *self, const char *name);
typedef void http_header_visitor(void *context, const char *name, const char *value);
void http_each_header(http_request *self, http_header_visitor *visit, void *context);
// Appends a parameter of the query, decoded. Returns false if it is absent.
bool http_query(http_request *self, const char *name, buffer *out);
typedef void http_parameter_visitor(void *context, const char *name, const char *value,
                                    size_t length);
// Visits the query's parameters in order, decoded.
void http_each_parameter(http_request *self, http_parameter_visitor *visit, void *context);
// Appends a part of a path, decoded.
void http_unescape(buffer *out, const char *text, size_t length);

// For the answer that follows. Both texts must be constants or outlive the answering call.
void http_add_header(http_request *self, const char *name, const char *value);
// Copies the body.
void http_answer(http_request *self, unsigned status, const char *content_type, const char *body,
                 size_t length);
// Answers {"error":message}. A 503 gets Retry-After.
void http_refuse(http_request *self, unsigned status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

typedef enum http_flow {
    HTTP_FLOW_MORE,   // if nothing was appended, `pull` rests until http_stream_wake
    HTTP_FLOW_END,    // after what was appended
    HTTP_FLOW_FAILED, // the client sees a body that breaks off
} http_flow;

typedef struct http_stream {
    void *context;
    // Appends some more of the body. It is called only when the client has taken the last part.
    http_flow (*pull)(void *context, buffer *out);
    // Called once, however the answer ends. The request is valid until then.
    void (*release)(void *context);
} http_stream;

// A client that leaves while the stream rests is noticed when there is more to send.
void http_answer_stream(http_request *self, unsigned status, const char *content_type,
                        const http_stream *stream);
void http_stream_wake(http_request *self);
