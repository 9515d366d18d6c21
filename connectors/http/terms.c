#include "connectors/http/terms.h"

#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/secret.h"
#include "http/server.h"
#include "lib/hash.h"
#include "lib/url.h"

enum { DEFAULT_MAX_BODY = 32 << 20, LARGEST_MAX_BODY = 512 << 20 };

static const char *const METHODS[] = {"POST", "PUT", "PATCH", "DELETE", "GET"};

uint64_t terms_hash_path(const char *path, size_t length) {
    if (memchr(path, '%', length) == nullptr) return XXH3_64bits(path, length);
    buffer decoded = {};
    http_unescape(&decoded, path, length);
    uint64_t hash = XXH3_64bits(decoded.data, decoded.length);
    buffer_free(&decoded);
    return hash;
}

unsigned terms_method_bit(const char *name) {
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        if (strcasecmp(name, METHODS[i]) == 0) return 1U << i;
    }
    return 0;
}

void terms_list_methods(buffer *out, unsigned methods) {
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        if (methods & (1U << i))
            buffer_printf(out, "%s%s", out->length > 0 ? ", " : "", METHODS[i]);
    }
}

bool terms_authorize(const route_terms *self, const char *credentials) {
    static const char SCHEME[] = "Bearer ";
    if (self->token_length == 0) return true;
    if (credentials == nullptr || strncasecmp(credentials, SCHEME, strlen(SCHEME)) != 0)
        return false;
    const char *token = credentials + strlen(SCHEME);
    token += strspn(token, " ");
    return hash_equal(token, strlen(token), self->token, self->token_length);
}

static bool read_url(route_terms *self, const option *url, error *err) {
    url_parts parts;
    if (strncasecmp(url->text, "https:", strlen("https:")) == 0) {
        return error_set(err, "a source cannot speak TLS; listen on http:// behind a proxy");
    }
    if (strncasecmp(url->text, "http://", strlen("http://")) != 0) {
        return error_set(err, "the URL must look like \"http://127.0.0.1:8080/events\"");
    }
    if (!url_split(url->text, url->length, &parts, err)) return false;
    if (parts.user.start != nullptr || parts.query.start != nullptr ||
        parts.fragment.start != nullptr) {
        return error_set(err,
                         "a source's URL has no user, query or fragment; to ask senders for a "
                         "secret, use `token`");
    }
    const char *host = url->text + strlen("http://");
    const char *path = host + strcspn(host, "/");
    self->path_hash = *path != '\0' ? terms_hash_path(path, strlen(path)) : terms_hash_path("/", 1);
    char *where = text_format("%.*s%s", (int)(path - host), host, parts.port < 0 ? ":80" : "");
    bool is_read = http_address_parse(&self->address, where, strlen(where), err);
    free(where);
    return is_read;
}

static bool read_methods(route_terms *self, const options *given, error *err) {
    for (const option *item = nullptr; (item = option_next(given, "method", item)) != nullptr;) {
        unsigned bit = terms_method_bit(item->text);
        if (bit == 0) {
            return error_set(err, "`method` must be POST, PUT, PATCH, DELETE or GET, not \"%s\"",
                             item->text);
        }
        self->methods |= bit;
    }
    if (self->methods == 0) self->methods = terms_method_bit("POST");
    return true;
}

static bool read_token(route_terms *self, const option *token, error *err) {
    if (token == nullptr) return true;
    secret_register(token->text, token->length);
    bool fits = token->length > 0 && token->length <= MAX_TOKEN_BYTES;
    for (size_t i = 0; fits && i < token->length; i++) {
        fits = (unsigned char)token->text[i] >= ' ';
    }
    if (!fits || token->text[0] == ' ' || token->text[token->length - 1] == ' ') {
        return error_set(err,
                         "`token` must have 1 to %d bytes, no control character, and no space at "
                         "either end",
                         MAX_TOKEN_BYTES);
    }
    memcpy(self->token, token->text, token->length);
    self->token_length = token->length;
    return true;
}

bool terms_read(route_terms *self, const options *given, error *err) {
    memset(self, 0, sizeof *self);
    double max_body = option_number(given, "max_body", DEFAULT_MAX_BODY);
    if (max_body < 1 || max_body > LARGEST_MAX_BODY) {
        return error_set(err, "`max_body` must be from 1 byte to %d MiB", LARGEST_MAX_BODY >> 20);
    }
    self->max_body = (size_t)max_body;
    self->patience_ms = (int64_t)option_number(given, "timeout", HTTP_PATIENCE_MS);
    if (self->patience_ms < 1) return error_set(err, "`timeout` must be at least \"1ms\"");
    return read_token(self, option_next(given, "token", nullptr), err) &&
           read_url(self, option_next(given, "url", nullptr), err) &&
           read_methods(self, given, err);
}
