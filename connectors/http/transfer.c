#include "connectors/http/transfer.h"

#include <pthread.h>
#include <strings.h>

enum { MAX_HEAD_BYTES = 256 * 1024, KEEP_BYTES = 16 * 1024 };

static size_t on_body(char *bytes, size_t one, size_t length, void *context) {
    (void)one;
    transfer *self = context;
    self->is_too_large = self->body.length + length > self->max_body;
    if (self->is_too_large) return 0;
    buffer_append(&self->body, bytes, length);
    return length;
}

// A status line starts a response, of which a proxy or "100 Continue" may put some in front.
static size_t on_header(char *line, size_t one, size_t length, void *context) {
    (void)one;
    transfer *self = context;
    if (length > strlen("HTTP/") && memcmp(line, "HTTP/", strlen("HTTP/")) == 0)
        self->head.length = 0;
    self->is_too_large = self->head.length + length > MAX_HEAD_BYTES;
    if (self->is_too_large) return 0;
    buffer_append(&self->head, line, length);
    return length;
}

static void set_up_process(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static bool is_loopback(const char *origin) {
    const char *host = strstr(origin, "://") + strlen("://");
    size_t length = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    return (length == strlen("localhost") && strncasecmp(host, "localhost", length) == 0) ||
           strncmp(host, "[::1]", strlen("[::1]")) == 0 ||
           (strncmp(host, "127.", strlen("127.")) == 0 && strspn(host, "0123456789.") == length);
}

void transfer_open(transfer *self, const remote *to, const options *given) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_process);
    *self = (transfer){curl_easy_init(), .max_body = to->max_body};
    CURL *easy = self->easy;
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    // Otherwise, stopping a transfer would block until the name that it looks up is resolved.
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "neap/" NEAP_VERSION);
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, self->detail);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, self);
    curl_easy_setopt(easy, CURLOPT_SSLCERT, option_text(given, "cert_file", nullptr));
    curl_easy_setopt(easy, CURLOPT_SSLKEY, option_text(given, "key_file", nullptr));
    const char *authorities = option_text(given, "ca_file", nullptr);
    if (authorities != nullptr) curl_easy_setopt(easy, CURLOPT_CAINFO, authorities);
    // With a directory of certificates as well, libcurl would parse the file for each connection.
    curl_easy_setopt(easy, CURLOPT_CAPATH, (char *)nullptr);
    // To a proxy from the environment, such an address would mean its own machine.
    if (is_loopback(to->origin)) curl_easy_setopt(easy, CURLOPT_PROXY, "");
}

void transfer_prepare(transfer *self, const char *method, const char *url,
                      const struct curl_slist *headers, const char *body, size_t length) {
    CURL *easy = self->easy;
    buffer_reset(&self->head, KEEP_BYTES);
    buffer_reset(&self->body, KEEP_BYTES);
    self->is_too_large = false;
    self->detail[0] = '\0';
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    if (body != nullptr) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)length);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body);
    }
    if (strcmp(method, "HEAD") == 0) curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
}

bool transfer_has_sent(const transfer *self) {
    long bytes = 0;
    curl_easy_getinfo(self->easy, CURLINFO_REQUEST_SIZE, &bytes);
    return bytes > 0;
}

transfer_verdict transfer_judge(const transfer *self, CURLcode result, error *err) {
    if (result == CURLE_OK) return TRANSFER_ANSWERED;
    if (self->is_too_large) {
        error_set(err, "the response has more than %zu bytes (`max_body`), or %d KiB of headers",
                  self->max_body, MAX_HEAD_BYTES >> 10);
        return TRANSFER_REFUSED;
    }
    error_set(err, "%s", self->detail[0] != '\0' ? self->detail : curl_easy_strerror(result));
    switch (result) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
        return TRANSFER_UNREACHABLE;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_BAD_CONTENT_ENCODING:
    case CURLE_BAD_FUNCTION_ARGUMENT:
    case CURLE_OUT_OF_MEMORY: // which is also what too long a request gives
        return TRANSFER_REFUSED;
    default:
        return transfer_has_sent(self) ? TRANSFER_CUT : TRANSFER_UNREACHABLE;
    }
}

long transfer_status(const transfer *self) {
    long status = 0;
    curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

bool transfer_wants_retry(const transfer *self, int64_t *after_ms) {
    enum { LONGEST_SECONDS = 24 * 3600 };
    long status = transfer_status(self);
    if (status != 408 && status != 429 && status < 500) return false;
    curl_off_t seconds = 0;
    curl_easy_getinfo(self->easy, CURLINFO_RETRY_AFTER, &seconds);
    *after_ms = seconds < 0 ? 0 : 1000 * (seconds < LONGEST_SECONDS ? seconds : LONGEST_SECONDS);
    return true;
}

void transfer_close(transfer *self) {
    curl_easy_cleanup(self->easy);
    buffer_free(&self->head);
    buffer_free(&self->body);
}
