// Encrypts what must not stand in the store, or in a backup of it, with a key that lies beside it.
// Sealed bytes are a nonce, the text under AES-256-GCM, and the tag.
#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "store/internal.h"

enum { NONCE_BYTES = 12, TAG_BYTES = 16 };

bool seal_read_key(const store *self, seal_key *out) {
    char *path = text_format("%s/" SEAL_KEY_FILE, self->directory);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (fd < 0) return false;
    errno = 0;
    bool is_whole = read(fd, out->bytes, sizeof out->bytes) == sizeof out->bytes;
    int cause = errno != 0 ? errno : ENOENT; // a crash can leave a short one, which sealed nothing
    close(fd);
    errno = cause;
    return is_whole;
}

bool seal_provide_key(const store *self, seal_key *out, error *err) {
    char *path = text_format("%s/" SEAL_KEY_FILE, self->directory);
    bool has_key = seal_read_key(self, out);
    if (!has_key && errno == ENOENT && RAND_bytes(out->bytes, sizeof out->bytes) == 1) {
        int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        has_key = fd >= 0 && files_write_all(fd, out->bytes, sizeof out->bytes);
        if (fd >= 0) close(fd);
    }
    // Also if it was there, since its writer may have died before the sync.
    has_key = (has_key && files_sync_path(path) && files_sync_path(self->directory)) ||
              error_system(err, "cannot keep a key in %s", path);
    free(path);
    return has_key;
}

static bool run_cipher(const seal_key *key, bool seals, const unsigned char *nonce,
                       const unsigned char *from, size_t length, unsigned char *to,
                       unsigned char *tag) {
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    int written = 0;
    bool done = cipher != nullptr &&
                EVP_CipherInit(cipher, EVP_aes_256_gcm(), key->bytes, nonce, seals) == 1 &&
                (length == 0 || EVP_CipherUpdate(cipher, to, &written, from, (int)length) == 1) &&
                (seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag) == 1) &&
                EVP_CipherFinal(cipher, to + written, &written) == 1 &&
                (!seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag) == 1);
    EVP_CIPHER_CTX_free(cipher);
    return done;
}

bool seal_bytes(const seal_key *key, const buffer *plain, buffer *out, error *err) {
    size_t length = NONCE_BYTES + plain->length + TAG_BYTES;
    auto sealed = (unsigned char *)buffer_reserve(out, length);
    out->length += length;
    return (RAND_bytes(sealed, NONCE_BYTES) == 1 &&
            run_cipher(key, true, sealed, (const unsigned char *)plain->data, plain->length,
                       sealed + NONCE_BYTES, sealed + length - TAG_BYTES)) ||
           error_set(err, "libcrypto cannot encrypt with AES-256-GCM");
}

bool seal_open(const seal_key *key, buffer *bytes) {
    if (bytes->length < NONCE_BYTES + TAG_BYTES) return false;
    auto sealed = (unsigned char *)bytes->data;
    unsigned char *text = sealed + NONCE_BYTES;
    size_t length = bytes->length - NONCE_BYTES - TAG_BYTES;
    if (!run_cipher(key, false, sealed, text, length, text, text + length)) return false;
    memmove(sealed, text, length);
    bytes->length = length;
    return true;
}
