// Which requests a source takes: all that the front needs to know of its options.
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "connectors/options.h"
#include "http/address.h"

enum { MAX_TOKEN_BYTES = 4096 };

typedef struct route_terms {
    http_address address;
    uint64_t path_hash; // a path can be a secret, and routes are kept in a file
    unsigned methods;   // a bit for each
    size_t max_body;
    int64_t patience_ms;
    size_t token_length; // 0 if there is none
    char token[MAX_TOKEN_BYTES];
} route_terms;

// Messages repeat neither the token nor a password in the URL.
bool terms_read(route_terms *self, const options *given, error *err);
uint64_t terms_hash_path(const char *path, size_t length);
// 0 if no route can take it.
unsigned terms_method_bit(const char *name);
// As the header Allow has them.
void terms_list_methods(buffer *out, unsigned methods);
// Takes the value of Authorization, or NULL.
bool terms_authorize(const route_terms *self, const char *credentials);
