#include "admin/chore.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"

typedef struct chore {
    uv_async_t finished;
    pthread_t thread;
    bool has_thread;
    chore_work *work;
    chore_done *done;
    void *context;
    bool succeeded;
    error cause;
} chore;

static void *run(void *argument) {
    chore *self = argument;
    self->succeeded = self->work(self->context, &self->cause);
    uv_async_send(&self->finished);
    return nullptr;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void on_finished(uv_async_t *handle) {
    chore *self = handle->data;
    if (self->has_thread) pthread_join(self->thread, nullptr);
    uv_close((uv_handle_t *)handle, on_closed);
    self->done(self->context, self->succeeded ? nullptr : &self->cause);
}

void chore_start(uv_loop_t *loop, chore_work *work, chore_done *done, void *context) {
    chore *self = memory_zeroed(1, sizeof *self);
    *self = (chore){.finished.data = self, .work = work, .done = done, .context = context};
    uv_async_init(loop, &self->finished, on_finished);
    errno = pthread_create(&self->thread, nullptr, run, self);
    self->has_thread = errno == 0;
    if (self->has_thread) return;
    error_system(&self->cause, "cannot start a thread");
    uv_async_send(&self->finished);
}
