// A remote address and its headers, from a connector's options.
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/secret.h"
#include "client/values.h"
#include "connectors/http/transfer.h"
#include "lib/armor.h"
#include "lib/url.h"

enum { DEFAULT_MAX_RESPONSE = 16 << 20, LARGEST_MAX_RESPONSE = MAX_REPLY_BYTES - (1 << 20) };

static bool is_token(const char *name) {
    static const char ALLOWED[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~";
    return *name != '\0' && name[strspn(name, ALLOWED)] == '\0';
}

static bool check_header(const char *name, const char *value, size_t length, error *err) {
    if (!is_token(name)) {
        return error_set(err, "a header's name may have only letters, digits and marks such as -");
    }
    if (strcasecmp(name, "content-length") == 0 || strcasecmp(name, "transfer-encoding") == 0) {
        return error_set(err, "the header %s follows from the body, and cannot be set", name);
    }
    for (size_t i = 0; i < length; i++) {
        if (((unsigned char)value[i] < ' ' && value[i] != '\t') || value[i] == '\x7f') {
            return error_set(err, "the header %s has a line end or a control character", name);
        }
    }
    return true;
}

void headers_put_line(struct curl_slist **list, const char *line) {
    size_t length = strcspn(line, ":;");
    struct curl_slist **at = list;
    while (*at != nullptr &&
           (strcspn((*at)->data, ":;") != length || strncasecmp((*at)->data, line, length) != 0)) {
        at = &(*at)->next;
    }
    struct curl_slist *former = *at;
    if (former != nullptr) {
        *at = former->next;
        former->next = nullptr;
        curl_slist_free_all(former);
    }
    *list = curl_slist_append(*list, line);
}

bool headers_set(struct curl_slist **list, const char *name, const char *value, size_t length,
                 error *err) {
    if (!check_header(name, value, length, err)) return false;
    size_t blank = 0;
    while (blank < length && (value[blank] == ' ' || value[blank] == '\t')) blank++;
    // To libcurl, a colon with nothing after it means that the header is to be left out.
    char *line = blank == length ? text_format("%s;", name)
                                 : text_format("%s: %.*s", name, (int)length, value);
    headers_put_line(list, line);
    free(line);
    return true;
}

static bool set_credentials(remote *self, const char *scheme, const char *text, size_t length,
                            error *err) {
    buffer value = {};
    secret_register(text, length);
    buffer_printf(&value, "%s ", scheme);
    buffer_append(&value, text, length);
    bool is_set = headers_set(&self->headers, "Authorization", value.data, value.length, err);
    buffer_free(&value);
    return is_set;
}

static bool read_user(remote *self, const url_parts *parts, error *err) {
    if (parts->user.start == nullptr) return true;
    buffer plain = {};
    buffer coded = {};
    unarmor_percent(&plain, parts->user.start, parts->user.length, false);
    buffer_append_byte(&plain, ':');
    size_t password_at = plain.length;
    unarmor_percent(&plain, parts->password.start, parts->password.length, false);
    secret_register(parts->password.start, parts->password.length);
    secret_register(plain.data + password_at, plain.length - password_at);
    armor_base64(&coded, plain.data, plain.length, false);
    bool is_set = set_credentials(self, "Basic", coded.data, coded.length, err);
    buffer_free(&plain);
    buffer_free(&coded);
    return is_set;
}

static bool read_url(remote *self, const option *url, error *err) {
    url_parts parts;
    bool is_secure = strncasecmp(url->text, "https://", strlen("https://")) == 0;
    if (!is_secure && strncasecmp(url->text, "http://", strlen("http://")) != 0) {
        return error_set(err, "the URL must start with http:// or https://");
    }
    if (!url_split(url->text, url->length, &parts, err)) return false;
    if (parts.host.length == 0) return error_set(err, "the URL has no host");
    bool is_ipv6 = memchr(parts.host.start, ':', parts.host.length) != nullptr;
    buffer origin = {};
    buffer_printf(&origin, is_ipv6 ? "%s://[%.*s]" : "%s://%.*s", is_secure ? "https" : "http",
                  (int)parts.host.length, parts.host.start);
    if (parts.port >= 0 && parts.port != (is_secure ? 443 : 80))
        buffer_printf(&origin, ":%d", parts.port);
    self->origin = (char *)buffer_text(&origin);
    self->path = text_copy_length(parts.path.length > 0 ? parts.path.start : "", parts.path.length);
    if (parts.query.length > 0)
        self->query = text_copy_length(parts.query.start, parts.query.length);
    return read_user(self, &parts, err);
}

static bool names_a_credential(const char *header) {
    static const char *const WORDS[] = {"auth", "cookie", "key", "password", "secret", "token"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if (strcasestr(header, WORDS[i]) != nullptr) return true;
    }
    return false;
}

static bool read_headers(remote *self, const options *given, error *err) {
    static const char GROUP[] = "headers.";
    for (const option *one = given->items; one < given->items + given->count; one++) {
        if (strncmp(one->name, GROUP, strlen(GROUP)) != 0 || one->text == nullptr) continue;
        const char *name = one->name + strlen(GROUP);
        if (names_a_credential(name)) secret_register(one->text, one->length);
        if (!headers_set(&self->headers, name, one->text, one->length, err)) return false;
    }
    const option *token = option_next(given, "token", nullptr);
    return token == nullptr || set_credentials(self, "Bearer", token->text, token->length, err);
}

bool remote_read(remote *self, const options *given, error *err) {
    double max_body = option_number(given, "max_body", DEFAULT_MAX_RESPONSE);
    *self = (remote){.max_body = (size_t)max_body};
    if (max_body < 1 || max_body > LARGEST_MAX_RESPONSE) {
        return error_set(err, "`max_body` must be from 1 byte to %d MiB",
                         LARGEST_MAX_RESPONSE >> 20);
    }
    return read_url(self, option_next(given, "url", nullptr), err) &&
           read_headers(self, given, err);
}

void remote_free(remote *self) {
    free(self->origin);
    free(self->path);
    free(self->query);
    curl_slist_free_all(self->headers);
}
