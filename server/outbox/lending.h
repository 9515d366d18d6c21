// An outbox for a publisher that reads ahead of what is delivered, and so has `manage` in place of
// `send`. It borrows copies of batches, and says later how far their events are done.
#pragma once

#include "outbox/parts.h"

typedef struct lending_facts {
    uint64_t delivered;
    uint64_t end;
    outbox_ending ending;
    bool is_full;
} lending_facts;

// Any thread. Has `manage` called again.
void lending_nudge(publisher_host *host);

// The rest is for `manage`. A failure is the store's.

lending_facts lending_look(publisher_host *host);
// A copy of a batch from this number on, which is at least `delivered` and less than `end`.
held_batch *lending_borrow(publisher_host *host, uint64_t number, error *err);
// Takes all before this number as delivered. `weight` is that of the batches which that completes.
void lending_settle(publisher_host *host, uint64_t number, uint64_t weight);
// A run that is ending waits for a busy publisher, even with nothing to deliver. It starts so.
void lending_set_busy(publisher_host *host, bool is_busy);
