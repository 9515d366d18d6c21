#include "admin/errand.h"

#include <pthread.h>
#include <stdlib.h>

#include "admin/chore.h"
#include "base/memory.h"

enum { STREAM_FROM_BYTES = 256 * 1024 };

struct errand {
    api_call *call;
    const char *content_type;
    errand_work *work;
    uv_async_t filled;
    bool is_streaming;
    http_flow flow; // HTTP_FLOW_MORE until the chore is over

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t emptied;
    buffer unsent;
    bool has_no_client;
};

bool errand_write(void *context, const char *data, size_t length, error *err) {
    errand *self = context;
    pthread_mutex_lock(&self->lock);
    while (self->unsent.length >= STREAM_FROM_BYTES && !self->has_no_client) {
        uv_async_send(&self->filled);
        pthread_cond_wait(&self->emptied, &self->lock);
    }
    buffer_append(&self->unsent, data, length);
    bool is_wanted = !self->has_no_client;
    pthread_mutex_unlock(&self->lock);
    return is_wanted || error_set(err, "the client has left");
}

bool errand_write_object(errand *self, const buffer *members, error *err) {
    buffer line = {};
    json_write_object(&line, members);
    buffer_append_byte(&line, '\n');
    bool written = errand_write(self, line.data, line.length, err);
    buffer_free(&line);
    return written;
}

static void on_closed(uv_handle_t *handle) {
    errand *self = handle->data;
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->emptied);
    buffer_free(&self->unsent);
    api_call_free(self->call);
    free(self);
}

static void release(void *context) {
    errand *self = context;
    pthread_mutex_lock(&self->lock);
    self->has_no_client = true;
    pthread_cond_signal(&self->emptied);
    pthread_mutex_unlock(&self->lock);
    if (self->flow != HTTP_FLOW_MORE) uv_close((uv_handle_t *)&self->filled, on_closed);
}

static http_flow pull(void *context, buffer *out) {
    errand *self = context;
    pthread_mutex_lock(&self->lock);
    buffer_append(out, self->unsent.data, self->unsent.length);
    self->unsent.length = 0;
    pthread_cond_signal(&self->emptied);
    pthread_mutex_unlock(&self->lock);
    return self->flow;
}

// Only the loop's thread sets `has_no_client`, so it reads that without the lock.
static void on_filled(uv_async_t *handle) {
    errand *self = handle->data;
    if (self->has_no_client) return;
    if (self->call->owner->admin == nullptr) {
        if (!self->is_streaming) release(self);
    } else if (self->is_streaming) {
        http_stream_wake(self->call->request);
    } else {
        self->is_streaming = true;
        http_answer_stream(self->call->request, 200, self->content_type,
                           &(http_stream){self, pull, release});
    }
}

static bool run(void *context, error *err) {
    errand *self = context;
    bool is_done = self->work(self, self->call);
    if (!is_done) *err = self->call->why.cause;
    return is_done;
}

static void on_done(void *context, const error *cause) {
    errand *self = context;
    api_call *call = self->call;
    self->flow = cause == nullptr ? HTTP_FLOW_END : HTTP_FLOW_FAILED;
    if (self->is_streaming && !self->has_no_client) {
        on_filled(&self->filled);
        return;
    }
    if (!self->is_streaming && call->owner->admin != nullptr) {
        if (cause != nullptr) {
            call->why.cause = *cause;
            answer_refusal(call->request, &call->why);
        } else {
            http_answer(call->request, 200, self->content_type, buffer_text(&self->unsent),
                        self->unsent.length);
        }
    }
    release(self);
}

bool errand_start(api_call *call, const char *content_type, errand_work *work) {
    errand *self = memory_zeroed(1, sizeof *self);
    *self = (errand){.call = call,
                     .content_type = content_type,
                     .work = work,
                     .filled.data = self,
                     .flow = HTTP_FLOW_MORE,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .emptied = PTHREAD_COND_INITIALIZER};
    call->why.kind = REFUSAL_FAILED;
    uv_async_init(&call->owner->loop, &self->filled, on_filled);
    chore_start(&call->owner->loop, run, on_done, self);
    return true;
}
