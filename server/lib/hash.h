// Digests and checksums. Each function appends its result as bytes, most significant first.
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

// One of OpenSSL's digests, ready for many texts. One thread uses it at a time.
typedef struct hasher hasher;

// The first call starts OpenSSL, which takes milliseconds.
hasher *hasher_new(const char *algorithm, error *err);
void hasher_free(hasher *self);
bool hasher_digest(hasher *self, buffer *out, const char *text, size_t length, error *err);
bool hasher_hmac(hasher *self, buffer *out, const char *key, size_t key_length, const char *text,
                 size_t length, error *err);

// Any thread may call the rest.
void hash_xxh3(buffer *out, const char *text, size_t length);
void hash_xxh64(buffer *out, const char *text, size_t length);
void hash_crc32(buffer *out, const char *text, size_t length);
// The time taken depends on the lengths alone.
bool hash_equal(const char *a, size_t a_length, const char *b, size_t b_length);
