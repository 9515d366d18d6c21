#include "queue/spares.h"

#include <pthread.h>

#include "codec/batch.h"

enum { MOST_SPARES = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static buffer spares[MOST_SPARES];
static size_t spare_count;

void spares_make_room(buffer *plain) {
    if (plain->capacity > BATCH_TARGET_BYTES) return;
    pthread_mutex_lock(&lock);
    buffer room = spare_count > 0 ? spares[--spare_count] : (buffer){};
    pthread_mutex_unlock(&lock);
    buffer_reserve(&room, BATCH_TARGET_BYTES);
    buffer_append(&room, plain->data, plain->length);
    buffer_free(plain);
    *plain = room;
}

void spares_return(buffer *plain) {
    if (plain->capacity == BATCH_TARGET_BYTES + 1) {
        pthread_mutex_lock(&lock);
        if (spare_count < MOST_SPARES) {
            spares[spare_count++] = (buffer){.data = plain->data, .capacity = plain->capacity};
            *plain = (buffer){};
        }
        pthread_mutex_unlock(&lock);
    }
    buffer_free(plain);
}
