#include "admin/child.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

enum { MAX_WORDS = 16, READ_BYTES = 16 * 1024, KEPT_BYTES = 64 * 1024 };

struct child {
    uv_process_t process;
    uv_pipe_t channel;
    uv_timer_t deadline;
    int open_handles;
    child_events events;
    buffer input;
    bool has_exited;
    bool is_drained;
    int status;
    int signal;
};

typedef struct child_write {
    uv_write_t request;
    buffer line;
} child_write;

static void on_closed(uv_handle_t *handle) {
    child *self = handle->data;
    if (--self->open_handles > 0) return;
    buffer_free(&self->input);
    free(self);
}

static void release(child *self) {
    self->open_handles = 3;
    uv_close((uv_handle_t *)&self->process, on_closed);
    uv_close((uv_handle_t *)&self->channel, on_closed);
    uv_close((uv_handle_t *)&self->deadline, on_closed);
}

// The exit may be noticed before the last lines are read, or after.
static void end_if_over(child *self) {
    if (!self->has_exited || !self->is_drained) return;
    release(self);
    self->events.ended(self->events.context, self->status, self->signal);
}

static void on_exited(uv_process_t *process, int64_t status, int signal) {
    child *self = process->data;
    self->has_exited = true;
    self->status = (int)status;
    self->signal = signal;
    end_if_over(self);
}

static void on_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room) {
    (void)suggested;
    child *self = handle->data;
    *room = uv_buf_init(buffer_reserve(&self->input, READ_BYTES), READ_BYTES);
}

static void on_read(uv_stream_t *channel, ssize_t count, const uv_buf_t *room) {
    child *self = channel->data;
    buffer *input = &self->input;
    if (count < 0) {
        uv_read_stop(channel);
        self->is_drained = true;
        end_if_over(self);
        return;
    }
    input->length += (size_t)count;
    const char *end = input->data + input->length;
    const char *line = input->data;
    for (const char *at = room->base; (at = memchr(at, '\n', (size_t)(end - at))) != nullptr;) {
        self->events.heard(self->events.context, line, (size_t)(at - line));
        line = ++at;
    }
    input->length = (size_t)(end - line);
    if (line != input->data) memmove(input->data, line, input->length);
    if (input->length == 0) buffer_reset(input, KEPT_BYTES);
}

child *child_start(uv_loop_t *loop, const char *const *words, const child_events *events,
                   error *err) {
    child *self = memory_zeroed(1, sizeof *self);
    self->events = *events;
    uv_pipe_init(loop, &self->channel, false);
    uv_timer_init(loop, &self->deadline);
    const char *all_words[MAX_WORDS] = {"neap"};
    for (size_t i = 0; words[i] != nullptr && i + 2 < MAX_WORDS; i++) all_words[i + 1] = words[i];
    uv_stdio_container_t descriptors[] = {
        {UV_IGNORE},
        {UV_INHERIT_FD, .data.fd = STDOUT_FILENO},
        {UV_INHERIT_FD, .data.fd = STDERR_FILENO},
        {UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
         .data.stream = (uv_stream_t *)&self->channel},
    };
    // The link still leads to this version after an upgrade has replaced the file. In a session of
    // its own, the process gets a terminal's signals only from the server.
    uv_process_options_t how = {
        .exit_cb = on_exited,
        .file = "/proc/self/exe",
        .args = (char **)all_words,
        .flags = UV_PROCESS_DETACHED,
        .stdio_count = COUNT_OF(descriptors),
        .stdio = descriptors,
    };
    int status = uv_spawn(loop, &self->process, &how);
    self->process.data = self->channel.data = self->deadline.data = self;
    if (status != 0) {
        release(self);
        error_set(err, "cannot start a process: %s", uv_strerror(status));
        return nullptr;
    }
    uv_read_start((uv_stream_t *)&self->channel, on_room, on_read);
    return self;
}

int child_pid(const child *self) {
    return self->process.pid;
}

// A write fails only if the process is gone, and `ended` tells of that.
static void on_written(uv_write_t *request, int status) {
    (void)status;
    buffer_free(&((child_write *)request)->line);
    free(request);
}

void child_send(child *self, buffer *line) {
    child_write *sending = memory_zeroed(1, sizeof *sending);
    buffer_append_byte(line, '\n');
    sending->line = *line;
    *line = (buffer){};
    uv_buf_t bytes = {sending->line.data, sending->line.length};
    int status = uv_write(&sending->request, (uv_stream_t *)&self->channel, &bytes, 1, on_written);
    if (status != 0) on_written(&sending->request, status);
}

static void send_signal(child *self, int number) {
    if (!self->has_exited) uv_process_kill(&self->process, number);
}

void child_kill(child *self) {
    send_signal(self, SIGKILL);
}

static void on_deadline(uv_timer_t *timer) {
    child_kill(timer->data);
}

void child_stop(child *self) {
    if (uv_is_active((uv_handle_t *)&self->deadline)) return;
    uv_timer_start(&self->deadline, on_deadline, CHILD_STOP_MS, 0);
    send_signal(self, SIGTERM);
    send_signal(self, SIGCONT);
}
