// Bounds the records under way if steps may wait for services. A checkpoint cannot cut a batch, and
// a barrier waits for all of them, so they should pass in a part of the checkpoint interval.
// All is by the pipeline's lock.
#pragma once

#include "engine/job.h"
#include "engine/plan.h"

// It starts zeroed.
typedef struct pace {
    size_t budget;
    size_t under_way;
} pace;

bool pace_allows_read(const pace *self, const plan *planned);
// What the next batch should hold at most.
size_t pace_batch_size(const pace *self, const plan *planned, size_t worker_count);
void pace_note_read(pace *self, job *one);
void pace_note_delivery(pace *self, const plan *planned, const job *one);
