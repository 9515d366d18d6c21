// The pipes and devices among a source's paths.
#pragma once

#include "connectors/feed.h"
#include "connectors/file/source_glob.h"

// Zeroed, it is empty and ready.
typedef struct stream_set {
    feed *feeds;
    size_t count;
    size_t capacity;
    size_t turn;
} stream_set;

// Opens the paths that it does not have yet. It never waits for a writer.
bool stream_set_add(stream_set *self, const path_list *paths, const parsing *rules, bool follow,
                    error *err);
void stream_set_close(stream_set *self);
// As feed_read. The streams take turns, and READ_END means that all have ended.
read_result stream_set_read(stream_set *self, parsing *rules, waker *alarm, int64_t *wake_ms,
                            batch *out, error *err);
