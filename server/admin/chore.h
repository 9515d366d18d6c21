// Work that may wait, as for the store's write lock, kept off the loop. Each chore has a thread of
// its own: in a pool, a few that wait would hold up all the others.
#pragma once

#include <uv.h>

#include "base/error.h"

typedef bool chore_work(void *context, error *err);
// Loop thread, never before chore_start has returned. `cause` is NULL if the work succeeded.
typedef void chore_done(void *context, const error *cause);

void chore_start(uv_loop_t *loop, chore_work *work, chore_done *done, void *context);
