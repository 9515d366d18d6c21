// Spare memory for full batches. An outbox fills them on any worker and frees them on its courier.
// The allocator keeps freed memory for the thread that asked for it, so each of those threads would
// come to hold enough for all of them. Any thread.
#pragma once

#include "base/buffer.h"

// A batch that has come this far is likely to fill up.
enum { SPARES_LEAST_BYTES = 32 * 1024 };

// Moves the bytes to memory that holds a full batch, unless they are in such.
void spares_make_room(buffer *plain);
// In place of buffer_free, for any buffer.
void spares_return(buffer *plain);
