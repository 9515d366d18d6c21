#include "connectors/redis/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/secret.h"
#include "connectors/redis/resp.h"
#include "http/server.h"
#include "lib/url.h"

enum { DEFAULT_PORT = 6379, MAX_DATABASE_DIGITS = 9 };

static bool has_scheme(const url_parts *parts, const char *name) {
    return parts->scheme.length == strlen(name) &&
           strncasecmp(parts->scheme.start, name, parts->scheme.length) == 0;
}

static void add_credential(redis_address *self, url_part escaped, bool is_secret) {
    buffer plain = {};
    http_unescape(&plain, escaped.start, escaped.length);
    if (is_secret) {
        secret_register(escaped.start, escaped.length);
        secret_register(plain.data, plain.length);
    }
    resp_add(&self->greeting, plain.data, plain.length);
    buffer_free(&plain);
}

// As for redis-cli, a lone word before the "@" is the password.
static void add_login(redis_address *self, const url_parts *parts) {
    bool has_both = parts->password.start != nullptr;
    url_part password = has_both ? parts->password : parts->user;
    bool has_user = has_both && parts->user.length > 0;
    if (!has_user && password.length == 0) return;
    resp_begin(&self->greeting, "AUTH", has_user ? 2 : 1);
    if (has_user) add_credential(self, parts->user, false);
    add_credential(self, password, true);
    self->greeting_count++;
}

static bool add_database(redis_address *self, url_part path, error *err) {
    if (path.length <= 1) return true;
    size_t length = path.length - 1;
    if (strspn(path.start + 1, "0123456789") != length || length > MAX_DATABASE_DIGITS) {
        return error_set(err, "the URL's path must be the number of a database, such as /2");
    }
    uint64_t number = strtoull(path.start + 1, nullptr, 10);
    if (number == 0) return true;
    resp_begin(&self->greeting, "SELECT", 1);
    resp_add_number(&self->greeting, number);
    self->greeting_count++;
    return true;
}

bool redis_address_read(redis_address *self, const options *given, error *err) {
    *self = (redis_address){};
    const option *url = option_next(given, "url", nullptr);
    url_parts parts;
    if (!url_split(url->text, url->length, &parts, err)) return error_wrap(err, "the URL");
    self->uses_tls = has_scheme(&parts, "rediss");
    if (!(self->uses_tls || has_scheme(&parts, "redis")) || parts.host.length == 0 ||
        parts.query.start != nullptr || parts.fragment.start != nullptr) {
        return error_set(err,
                         "the URL must look like redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], "
                         "or rediss:// for TLS; in a password, write / ? and # as %%2F %%3F %%23");
    }
    const char *ca_file = option_text(given, "ca_file", nullptr);
    if (ca_file != nullptr && !self->uses_tls) return error_set(err, "`ca_file` needs rediss://");
    self->ca_file = ca_file != nullptr ? text_copy(ca_file) : nullptr;
    self->host = text_copy_length(parts.host.start, parts.host.length);
    snprintf(self->port, sizeof self->port, "%d", parts.port < 0 ? DEFAULT_PORT : parts.port);
    self->shown =
        text_format(strchr(self->host, ':') ? "[%s]:%s" : "%s:%s", self->host, self->port);
    add_login(self, &parts);
    return add_database(self, parts.path, err);
}

void redis_address_free(redis_address *self) {
    free(self->host);
    free(self->shown);
    free(self->ca_file);
    buffer_free(&self->greeting);
}
