// Input that can be read only once: standard input, a pipe or a device. It has no position.
#pragma once

#include "connectors/parsing.h"
#include "connectors/waker.h"

typedef struct feed {
    int fd; // the owner's
    char *name;
    reader *input;
    int64_t grew_ms; // by the steady clock
    bool ended;
} feed;

// `rules` must outlive the feed.
feed feed_open(int fd, const char *name, const parsing *rules);
void feed_close(feed *self);
// As a source's `read`. With READ_WAIT, `alarm` is set to wake on input, and `*wake_ms` (steady) is
// lowered if the feed also needs to be read at some time.
read_result feed_read(feed *self, parsing *rules, waker *alarm, int64_t *wake_ms, batch *out,
                      error *err);
