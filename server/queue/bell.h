// Tells the readers of a queue, in any process, that a writer's transaction is over.
//
// A bell is a FIFO in the data directory, through which no byte passes. A writer holds it open
// across its commit, and readers wait for the hang-up. The kernel closes it for a writer that is
// killed, so no commit goes untold. Queues share BELL_COUNT bells, which bounds the descriptors
// that a commit takes; a reader may therefore wake for nothing.
#pragma once

#include "store/store.h"

enum { BELL_COUNT = 256 };

// Zeroed, it holds none. A descriptor is never 0, since the standard ones are kept open.
typedef struct bell_grip {
    int fds[BELL_COUNT];
} bell_grip;

bool bell_hold(bell_grip *self, const store *data, const char *queue, error *err);
// Lets go of them all.
void bell_ring(bell_grip *self);

// Replaces `*fd`, which may be -1, with a descriptor that polls as hung up once a writer lets go.
// Call it before looking for events.
bool bell_listen(int *fd, const store *data, const char *queue, error *err);
