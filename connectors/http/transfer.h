// libcurl as neap sets it up for a remote address, whoever then drives the transfers. Certificates
// are verified, only http and https are spoken, and libcurl follows no redirect.
#pragma once

#include <curl/curl.h>

#include "connectors/connector.h"

// The options that `transfer_open` reads.
// clang-format off
#define CERTIFICATE_OPTIONS(role) \
    {"ca_file", OPTION_TEXT, role}, {"cert_file", OPTION_TEXT, role}, {"key_file", OPTION_TEXT, role}
// clang-format on

// A connector's address, and what goes with each request to it.
typedef struct remote {
    char *origin; // "https://host:port", the only part that a message may show
    char *path;   // perhaps empty
    char *query;  // or NULL
    // From `headers`, `token` and the URL's user and password. They are for `origin` alone.
    struct curl_slist *headers;
    size_t max_body;
} remote;

// Any thread. Checks the options, and registers the credentials among them as secrets. `self` is to
// be freed even if it fails.
bool remote_read(remote *self, const options *given, error *err);
void remote_free(remote *self);

// Appends a header in place of any with that name. It refuses a name or value that would not stay
// one header, or that would change how the request is framed.
bool headers_set(struct curl_slist **list, const char *name, const char *value, size_t length,
                 error *err);
// The same for a line of another list.
void headers_put_line(struct curl_slist **list, const char *line);

// One request after another. It must not move.
typedef struct transfer {
    CURL *easy;
    buffer head; // the last response's status line and headers
    buffer body;
    size_t max_body;
    bool is_too_large;
    char detail[CURL_ERROR_SIZE];
} transfer;

typedef enum transfer_verdict {
    TRANSFER_ANSWERED,    // with any status
    TRANSFER_UNREACHABLE, // nothing was sent
    TRANSFER_CUT,         // the request may have arrived
    TRANSFER_REFUSED,     // another try would end the same: a bad certificate, or too large a body
} transfer_verdict;

// Any thread. It sets no timeout.
void transfer_open(transfer *self, const remote *to, const options *given);
// `body` is NULL if there is none. It and `headers` must stay in place until the transfer ends.
void transfer_prepare(transfer *self, const char *method, const char *url,
                      const struct curl_slist *headers, const char *body, size_t length);
// Also while it is under way.
bool transfer_has_sent(const transfer *self);
// Fills `err` unless it is answered.
transfer_verdict transfer_judge(const transfer *self, CURLcode result, error *err);
long transfer_status(const transfer *self);
// For 408, 429 and 5xx. It then sets the time that a Retry-After header asks for, or 0.
bool transfer_wants_retry(const transfer *self, int64_t *after_ms);
void transfer_close(transfer *self);
