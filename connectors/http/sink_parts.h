// What the files of the sink share. All is on the publisher's thread.
#pragma once

#include "connectors/http/transfer.h"
#include "connectors/publisher.h"

typedef struct http_sink {
    publisher_host *host;
    remote to;
    transfer wire;
    char *url;
    const char *method;
    uint64_t batch_events; // 0 if each event is a body of its own
    uint64_t delivered;    // events before this number are not sent again
    int64_t sent_ms;       // when the request began, by the steady clock
    struct curl_slist *headers;
    buffer body;
} http_sink;

// sink_request.c

// Refuses the event if a request cannot hold it.
void http_sink_screen(const http_sink *self, outgoing *event);
// Fills `headers` and `body` for events that share their headers. A failure is the events' own.
bool http_sink_compose(http_sink *self, const outgoing *events, size_t count, error *err);
// The status of the last response, and the start of its body.
void http_sink_describe_answer(const http_sink *self, error *out);
