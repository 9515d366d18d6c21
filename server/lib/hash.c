#include "lib/hash.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <stdint.h>
#include <stdlib.h>
#include <xxhash.h>
#include <zlib.h>

#include "base/memory.h"

// Fetching takes locks that all threads share, so it is done once for each hasher.
struct hasher {
    EVP_MD *algorithm;
    EVP_MD_CTX *digest;
    EVP_MAC_CTX *hmac; // NULL until needed
};

static bool openssl_failed(error *err) {
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return error_set(err, "OpenSSL failed: %s", reason != nullptr ? reason : "no reason given");
}

hasher *hasher_new(const char *algorithm, error *err) {
    hasher *self = memory_zeroed(1, sizeof *self);
    self->algorithm = EVP_MD_fetch(nullptr, algorithm, nullptr);
    self->digest = EVP_MD_CTX_new();
    if (self->algorithm != nullptr && self->digest != nullptr) return self;
    openssl_failed(err);
    hasher_free(self);
    return nullptr;
}

void hasher_free(hasher *self) {
    EVP_MAC_CTX_free(self->hmac);
    EVP_MD_CTX_free(self->digest);
    EVP_MD_free(self->algorithm);
    free(self);
}

bool hasher_digest(hasher *self, buffer *out, const char *text, size_t length, error *err) {
    unsigned size = 0;
    uint8_t *to = (uint8_t *)buffer_reserve(out, EVP_MAX_MD_SIZE);
    if (!EVP_DigestInit_ex2(self->digest, self->algorithm, nullptr) ||
        !EVP_DigestUpdate(self->digest, text, length) ||
        !EVP_DigestFinal_ex(self->digest, to, &size)) {
        return openssl_failed(err);
    }
    out->length += size;
    return true;
}

static EVP_MAC_CTX *hmac_new(const EVP_MD *algorithm) {
    EVP_MAC *mac = EVP_MAC_fetch(nullptr, OSSL_MAC_NAME_HMAC, nullptr);
    EVP_MAC_CTX *context = mac != nullptr ? EVP_MAC_CTX_new(mac) : nullptr;
    EVP_MAC_free(mac);
    char *name = (char *)EVP_MD_get0_name(algorithm);
    OSSL_PARAM settings[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, name, 0),
                             OSSL_PARAM_construct_end()};
    if (context != nullptr && EVP_MAC_CTX_set_params(context, settings)) return context;
    EVP_MAC_CTX_free(context);
    return nullptr;
}

bool hasher_hmac(hasher *self, buffer *out, const char *key, size_t key_length, const char *text,
                 size_t length, error *err) {
    if (self->hmac == nullptr) self->hmac = hmac_new(self->algorithm);
    size_t size = 0;
    uint8_t *to = (uint8_t *)buffer_reserve(out, EVP_MAX_MD_SIZE);
    if (self->hmac == nullptr ||
        !EVP_MAC_init(self->hmac, (const uint8_t *)key, key_length, nullptr) ||
        !EVP_MAC_update(self->hmac, (const uint8_t *)text, length) ||
        !EVP_MAC_final(self->hmac, to, &size, EVP_MAX_MD_SIZE)) {
        return openssl_failed(err);
    }
    out->length += size;
    return true;
}

static void append_big_endian(buffer *out, uint64_t value, int bits) {
    while (bits > 0) buffer_append_byte(out, (char)(value >> (bits -= 8)));
}

void hash_xxh3(buffer *out, const char *text, size_t length) {
    append_big_endian(out, XXH3_64bits(text, length), 64);
}

void hash_xxh64(buffer *out, const char *text, size_t length) {
    append_big_endian(out, XXH64(text, length, 0), 64);
}

void hash_crc32(buffer *out, const char *text, size_t length) {
    append_big_endian(out, crc32_z(0, (const uint8_t *)text, length), 32);
}

bool hash_equal(const char *a, size_t a_length, const char *b, size_t b_length) {
    return a_length == b_length && CRYPTO_memcmp(a, b, a_length) == 0;
}
