// Splits a URL or a relative reference as RFC 3986 does. Any thread may call.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

// Points into the URL. `start` is NULL for a part that is absent.
typedef struct url_part {
    const char *start;
    size_t length;
} url_part;

typedef struct url_parts {
    url_part scheme, user, password, host, path, query, fragment;
    int32_t port; // -1 if absent
} url_parts;

// Messages do not repeat the text, which may hold a password.
bool url_split(const char *text, size_t length, url_parts *out, error *err);
