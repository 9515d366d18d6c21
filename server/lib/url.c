#include "lib/url.h"

#include <ctype.h>
#include <string.h>

enum { HIGHEST_PORT = 65535 };

static void drop(url_part *self, size_t count) {
    self->start += count;
    self->length -= count;
}

// Ends `self` before `mark`, and gives what followed it. Does nothing if `mark` is NULL.
static url_part cut_at(url_part *self, const char *mark) {
    if (mark == nullptr) return (url_part){};
    url_part rest = {mark + 1, (size_t)(self->start + self->length - mark - 1)};
    self->length = (size_t)(mark - self->start);
    return rest;
}

static const char *find(url_part self, char byte) {
    return memchr(self.start, byte, self.length);
}

static url_part take_scheme(url_part *rest) {
    for (size_t i = 0; i < rest->length; i++) {
        unsigned char byte = (unsigned char)rest->start[i];
        if (byte == ':' && i > 0) {
            url_part scheme = {rest->start, i};
            drop(rest, i + 1);
            return scheme;
        }
        bool may_follow = isdigit(byte) || byte == '+' || byte == '-' || byte == '.';
        if (!isalpha(byte) && !(i > 0 && may_follow)) break;
    }
    return (url_part){};
}

static bool read_port(url_part digits, int32_t *port, error *err) {
    if (digits.length > 0) *port = 0;
    for (size_t i = 0; i < digits.length; i++) {
        *port = *port * 10 + (digits.start[i] - '0');
        if (!isdigit((unsigned char)digits.start[i]) || *port > HIGHEST_PORT) {
            return error_set(err, "its port is not a number from 0 to %d", HIGHEST_PORT);
        }
    }
    return true;
}

static bool split_host(url_part host, url_parts *out, error *err) {
    url_part port;
    if (host.length > 0 && host.start[0] == '[') {
        drop(&host, 1);
        port = cut_at(&host, find(host, ']'));
        if (port.start == nullptr || (port.length > 0 && port.start[0] != ':')) {
            return error_set(err, "its IPv6 address does not end with \"]\"");
        }
        drop(&port, port.length > 0);
    } else {
        port = cut_at(&host, find(host, ':'));
    }
    if (find(host, ' ')) return error_set(err, "its host holds a space");
    out->host = host;
    return read_port(port, &out->port, err);
}

static bool split_authority(url_part authority, url_parts *out, error *err) {
    // Browsers take it for a slash and other programs do not, so the host would be in doubt.
    if (find(authority, '\\')) return error_set(err, "it has a backslash before its path");
    const char *at_sign = memrchr(authority.start, '@', authority.length);
    if (at_sign == nullptr) return split_host(authority, out, err);
    out->user = authority;
    url_part host = cut_at(&out->user, at_sign);
    out->password = cut_at(&out->user, find(out->user, ':'));
    return split_host(host, out, err);
}

bool url_split(const char *text, size_t length, url_parts *out, error *err) {
    url_part rest = {text, length};
    while (rest.length > 0 && isspace((unsigned char)rest.start[0])) drop(&rest, 1);
    while (rest.length > 0 && isspace((unsigned char)rest.start[rest.length - 1])) rest.length--;
    for (size_t i = 0; i < rest.length; i++) {
        if (iscntrl((unsigned char)rest.start[i])) {
            return error_set(err, "byte %td is a control character", rest.start + i - text + 1);
        }
    }
    *out = (url_parts){.port = -1};
    out->fragment = cut_at(&rest, find(rest, '#'));
    out->query = cut_at(&rest, find(rest, '?'));
    out->scheme = take_scheme(&rest);
    if (rest.length >= 2 && memcmp(rest.start, "//", 2) == 0) {
        drop(&rest, 2);
        url_part authority = rest;
        cut_at(&authority, find(authority, '/'));
        drop(&rest, authority.length);
        if (!split_authority(authority, out, err)) return false;
    }
    out->path = rest;
    return true;
}
