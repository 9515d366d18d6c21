// neap.http as a client. A link is one transfer at a time. lua/neap/clients/http.lua has escaped
// the path and the query. The reply is a list: the status, the text of the headers, and the body.
#include "connectors/http/client.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "connectors/http/multi.h"
#include "connectors/http/transfer.h"

// A call's arguments. Each header's name and value follow them.
enum { METHOD, PATH, QUERY, BODY, BODY_TYPE, FIRST_HEADER };
enum { MOST_REDIRECTS = 10, MOST_LINKS = 512 };

typedef struct http_link {
    multi_user user; // first, so that on_done can find the rest
    remote to;
    transfer wire;
    client_call *call;
    const char *method;
    const client_value *body; // or NULL
    struct curl_slist *headers;
    buffer url;
    int redirects;
    bool has_left_origin;
} http_link;

bool http_client_check(const options *given, error *err) {
    remote to;
    bool is_read = remote_read(&to, given, err);
    remote_free(&to);
    return is_read;
}

static bool make_headers(http_link *self, error *err) {
    const client_value *given = self->call->arguments;
    curl_slist_free_all(self->headers);
    // Waiting for "100 Continue" would cost a round trip, or a second if the server never says it.
    self->headers = curl_slist_append(nullptr, "Expect:");
    if (self->body != nullptr) {
        headers_set(&self->headers, "Content-Type", given[BODY_TYPE].text, given[BODY_TYPE].length,
                    err);
    }
    if (self->has_left_origin) return true;
    for (const struct curl_slist *one = self->to.headers; one != nullptr; one = one->next) {
        headers_put_line(&self->headers, one->data);
    }
    for (size_t i = FIRST_HEADER; i + 1 < self->call->argument_count; i += 2) {
        const char *name = strlen(given[i].text) == given[i].length ? given[i].text : "";
        if (!headers_set(&self->headers, name, given[i + 1].text, given[i + 1].length, err))
            return false;
    }
    return true;
}

static void send_request(http_link *self) {
    if (!make_headers(self, &self->call->problem)) {
        client_finish(self->call, CALL_REFUSED);
        return;
    }
    const client_value *body = self->body;
    transfer_prepare(&self->wire, self->method, buffer_text(&self->url), self->headers,
                     body != nullptr ? body->text : nullptr, body != nullptr ? body->length : 0);
    multi_start(self->wire.easy, &self->user);
}

static void make_url(http_link *self, const client_value *path, const client_value *query) {
    buffer *url = &self->url;
    const char *base_query = self->to.query;
    url->length = 0;
    buffer_append_text(url, self->to.origin);
    buffer_append_text(url, self->to.path);
    bool has_slash = url->data[url->length - 1] == '/';
    if (path->length > 0 && !has_slash) buffer_append_byte(url, '/');
    buffer_append_text(url, path->text + (path->text[0] == '/'));
    if (base_query != nullptr) buffer_printf(url, "?%s", base_query);
    if (query->length > 0)
        buffer_printf(url, "%c%s", base_query != nullptr ? '&' : '?', query->text);
}

static void start(void *state, client_call *call) {
    http_link *self = state;
    const client_value *given = call->arguments;
    self->call = call;
    self->method = given[METHOD].text;
    self->body = given[BODY].type != CLIENT_NULL ? &given[BODY] : nullptr;
    self->redirects = 0;
    self->has_left_origin = false;
    make_url(self, &given[PATH], &given[QUERY]);
    send_request(self);
}

static void refuse(http_link *self, const char *reason) {
    error_set(&self->call->problem, "%s", reason);
    client_finish(self->call, CALL_REFUSED);
}

// libcurl would take the script's headers, and so its keys, to any other host.
static void follow(http_link *self, const char *location) {
    long status = transfer_status(&self->wire);
    size_t length = strlen(self->to.origin);
    bool is_secure = strncasecmp(location, "https://", strlen("https://")) == 0;
    if (!is_secure && strncasecmp(location, "http://", strlen("http://")) != 0) {
        refuse(self, "it redirects to an address that is neither http nor https");
    } else if (!is_secure && strncasecmp(self->url.data, "https", strlen("https")) == 0) {
        refuse(self, "it redirects from https to http");
    } else if (++self->redirects > MOST_REDIRECTS) {
        refuse(self, "it redirects more than ten times");
    } else {
        self->has_left_origin |=
            strncasecmp(location, self->to.origin, length) != 0 || location[length] != '/';
        if (status == 303 ? strcmp(self->method, "HEAD") != 0
                          : status < 303 && strcmp(self->method, "POST") == 0) {
            self->method = "GET";
            self->body = nullptr;
        }
        self->url.length = 0;
        buffer_append_text(&self->url, location);
        send_request(self);
    }
}

static const char *redirect_of(const transfer *wire) {
    long status = transfer_status(wire);
    char *location = nullptr;
    if ((status >= 301 && status <= 303) || status == 307 || status == 308)
        curl_easy_getinfo(wire->easy, CURLINFO_REDIRECT_URL, &location);
    return location;
}

static void answer(http_link *self) {
    client_call *call = self->call;
    const transfer *wire = &self->wire;
    if (transfer_wants_retry(wire, &call->retry_after_ms)) {
        error_set(&call->problem, "%s got the status %ld", self->method, transfer_status(wire));
        client_finish(call, CALL_FAILED);
        return;
    }
    reply_list(&call->reply);
    reply_number(&call->reply, (double)transfer_status(wire));
    reply_text(&call->reply, wire->head.data, wire->head.length);
    reply_text(&call->reply, wire->body.data, wire->body.length);
    reply_end(&call->reply);
    client_finish(call, CALL_DONE);
}

// Only the script's own address is waited for, and not one that it redirects to.
static void on_done(multi_user *user, CURLcode result) {
    http_link *self = (http_link *)user;
    transfer_verdict verdict = transfer_judge(&self->wire, result, &self->call->problem);
    if (verdict == TRANSFER_ANSWERED && redirect_of(&self->wire) != nullptr) {
        follow(self, redirect_of(&self->wire));
    } else if (verdict == TRANSFER_ANSWERED) {
        answer(self);
    } else if (verdict == TRANSFER_UNREACHABLE && self->redirects == 0) {
        client_finish(self->call, CALL_UNREACHABLE);
    } else {
        client_finish(self->call, verdict == TRANSFER_REFUSED ? CALL_REFUSED : CALL_FAILED);
    }
}

static void abort_call(void *state, client_call *call) {
    http_link *self = state;
    call->has_reached = self->redirects > 0 || transfer_has_sent(&self->wire);
    multi_stop(self->wire.easy);
    client_finish(call, CALL_FAILED);
}

static void *open_link(client_link *link) {
    http_link *self = memory_zeroed(1, sizeof *self);
    self->user.on_done = on_done;
    error checked_before;
    remote_read(&self->to, link->options, &checked_before);
    transfer_open(&self->wire, &self->to, link->options);
    multi_join(link->loop);
    return self;
}

static void close_link(void *state) {
    http_link *self = state;
    transfer_close(&self->wire);
    multi_leave();
    remote_free(&self->to);
    curl_slist_free_all(self->headers);
    buffer_free(&self->url);
    free(self);
}

const client_class HTTP_CLIENT = {
    .open = open_link,
    .start = start,
    .abort = abort_call,
    .close = close_link,
    .links = MOST_LINKS,
    .calls_per_link = 1,
};
