#include "base/secret.h"

#include <pthread.h>

#include "base/memory.h"

// Hiding anything shorter would garble ordinary words and numbers.
enum { SHORTEST_SECRET = 4 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static buffer *secrets;
static size_t secret_count;

static size_t longest_secret_at(const char *text, size_t length) {
    size_t longest = 0;
    for (size_t i = 0; i < secret_count; i++) {
        size_t size = secrets[i].length;
        if (size > longest && size <= length && memcmp(text, secrets[i].data, size) == 0) {
            longest = size;
        }
    }
    return longest;
}

void secret_register(const char *bytes, size_t length) {
    if (length < SHORTEST_SECRET) return;
    pthread_mutex_lock(&lock);
    if (longest_secret_at(bytes, length) != length) {
        secrets = memory_resize(secrets, secret_count + 1, sizeof *secrets);
        secrets[secret_count] = (buffer){};
        buffer_append(&secrets[secret_count++], bytes, length);
    }
    pthread_mutex_unlock(&lock);
}

void secret_redact(buffer *out, const char *text, size_t length) {
    pthread_mutex_lock(&lock);
    for (size_t at = 0; at < length;) {
        size_t hidden = longest_secret_at(text + at, length - at);
        if (hidden > 0) {
            buffer_append_text(out, "[secret]");
            at += hidden;
        } else {
            buffer_append_byte(out, text[at++]);
        }
    }
    pthread_mutex_unlock(&lock);
}
