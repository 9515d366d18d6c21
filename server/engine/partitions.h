// The partitions of a pipeline's sources, numbered for timelines, and the news of them that each
// batch carries. Used by whoever has the turn to read, or at a barrier.
#pragma once

#include "engine/job.h"

typedef struct known_partition {
    char *name; // its source's name, a line end, and its own
    uint32_t number;
    uint32_t source;
    partition_status status; // as last told
    uint64_t listing;        // the last one that named it
    bool has_unread;
    int64_t changed_ms;
} known_partition;

typedef struct partition_book {
    known_partition **partitions; // by number
    size_t count;
    size_t capacity;
    void *by_name; // a search tree
    buffer name;
    uint64_t listing;
    int64_t listed_ms;
    int64_t now_ms;
    uint32_t last_read;
} partition_book;

struct pipeline;

void partitions_free(partition_book *self);
// The partition with this full name, which is added if its source exists; otherwise NULL.
known_partition *partitions_recall(struct pipeline *owner, const char *name);
// Whether its source has been asked, and did not name it.
bool partitions_has_vanished(const partition_book *self, const known_partition *partition);
// Fills in the news of a job that has just been read.
void partitions_tell(struct pipeline *owner, job *one, input_end end);
