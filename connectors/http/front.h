// The listening half of the HTTP sources, on a thread of its own. It holds the TCP sockets and
// passes each request to the source that has claimed its route. Under `neap serve` it lives in the
// server, so a pipeline can restart while its ports stay open; under `neap run`, in that process.
#pragma once

#include "base/error.h"

typedef struct front front;

// With a data directory, whose server lock the caller holds, pipelines reach it through a socket
// there, and the routes of the last server answer 503 until their pipelines are back. With NULL,
// sources come through front_connect.
front *front_open(const char *directory, error *err);
// After the pipelines have stopped.
void front_close(front *self);
// Gives up the routes of a pipeline that has been removed, or whose first load was refused. After a
// pause or a crash it keeps them, and while it runs it says for itself which it has dropped.
void front_forget(front *self, const char *pipeline);
// A source's end of a new channel, or -1 with errno set.
int front_connect(front *self);
