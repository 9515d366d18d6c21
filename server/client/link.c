// One connection of a pool, and its thread if it needs one.
#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "client/parts.h"

static void *serve(void *argument) {
    pool_link *self = argument;
    for (;;) {
        uv_sem_wait(&self->has_work);
        if (self->work == nullptr) return nullptr;
        self->class->start(self->client, self->work);
    }
}

pool_link *pool_link_open(pool *owner, error *err) {
    pool_link *self = memory_zeroed(1, sizeof *self);
    self->given = (client_link){&owner->target->options, exchange_loop()};
    self->owner = owner;
    self->class = owner->target->class->client;
    uv_sem_init(&self->has_work, 0);
    errno = self->class->blocks ? pthread_create(&self->thread, nullptr, serve, self) : 0;
    if (errno != 0) {
        error_system(err, "cannot start a thread");
        uv_sem_destroy(&self->has_work);
        free(self);
        return nullptr;
    }
    self->client = self->class->open(&self->given);
    return self;
}

static void hand_over(pool_link *self, client_call *call) {
    self->work = call;
    uv_sem_post(&self->has_work);
}

void pool_link_start(pool_link *self, client_call *call) {
    if (self->class->blocks) {
        hand_over(self, call);
    } else {
        self->class->start(self->client, call);
    }
}

void pool_link_close(pool_link *self) {
    if (self->class->blocks) {
        hand_over(self, nullptr);
        pthread_join(self->thread, nullptr);
    }
    self->class->close(self->client);
    uv_sem_destroy(&self->has_work);
    free(self);
}
