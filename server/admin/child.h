// A pipeline's process, and the lines of JSON that go to and from it. Loop thread only; no call
// waits for the process.
#pragma once

#include <uv.h>

#include "base/buffer.h"
#include "base/error.h"

typedef struct child child;

typedef struct child_events {
    void *context;
    void (*heard)(void *context, const char *line, size_t length);
    // After the last line. The child is freed. `signal` is 0 if it exited by itself.
    void (*ended)(void *context, int status, int signal);
} child_events;

// Runs this program again, with these arguments after its name.
child *child_start(uv_loop_t *loop, const char *const *words, const child_events *events,
                   error *err);
int child_pid(const child *self);
// Takes over the line, which has no line end yet.
void child_send(child *self, buffer *line);
// Asks it to commit and exit, and kills it if that takes too long.
void child_stop(child *self);
void child_kill(child *self);

// Short of 30 s, so that the server has exited by then.
enum { CHILD_STOP_MS = 28000 };
