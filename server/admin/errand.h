// A call that is answered from the store, as a chore. A long answer is streamed, and the chore
// waits for a slow client, so it must not hold a transaction while it writes.
#pragma once

#include "admin/api.h"

typedef struct errand errand;

// On the chore's thread. It must not touch the call's request. It fills the call's `why` if it
// fails; if part of the answer has been sent by then, the answer breaks off.
typedef bool errand_work(errand *self, api_call *call);

// Takes over the call, and returns true.
bool errand_start(api_call *call, const char *content_type, errand_work *work);
// A store_visitor, whose context is the errand. It fails if the client has left.
bool errand_write(void *context, const char *data, size_t length, error *err);
// Writes a line with the object that has these members, each of which follows a comma.
bool errand_write_object(errand *self, const buffer *members, error *err);
