// The outbox of a remote sink. Each checkpoint appends the sink's events to a log in the store, and
// a courier thread takes them from there to the sink's publisher (connectors/publisher.h). So the
// target sees nothing that could be rolled back, and holds up no checkpoint.
//
// Without a data directory, what does not fit in memory waits in a temporary file.
#pragma once

#include "connectors/publisher.h"

typedef struct outbox outbox;

// What an outbox needs from the engine. The courier calls the functions.
typedef struct outbox_owner {
    connector_host *host;
    const char *key; // under which the store keeps the host's notes
    // Makes dead letters of refused events, in one transaction with changes to the host's notes.
    bool (*bury)(connector_host *host, const outgoing *events, size_t count, const notes *changes,
                 error *err);
    uint32_t (*max_failures)(connector_host *host);
    // Stops the pipeline; the courier ends. Unless `may_retry`, a restart would do no better.
    void (*halt)(connector_host *host, const error *cause, bool may_retry);
} outbox_owner;

// Loop thread. OUTBOX_SINK has the functions that feed it and close it.
outbox *outbox_open(const outbox_owner *owner, const publisher_class *publisher, error *err);
extern const sink_class OUTBOX_SINK;

// Any thread; takes no lock. While it is, sources should wait. The host's `wake` follows.
bool outbox_is_full(const outbox *self);

typedef struct outbox_figures {
    uint64_t events;    // committed, and not yet delivered
    uint64_t bytes;     // of those, and of any that are not yet committed
    uint64_t delivered; // since it was opened
    bool is_troubled;
    bool has_halted;
    bool is_busy; // the publisher has something to finish, whatever the number of events
} outbox_figures;

typedef enum outbox_ending {
    OUTBOX_GOES_ON,
    OUTBOX_ENDS,      // no more events will come
    OUTBOX_ENDS_SOON, // and there is little time to deliver the rest
} outbox_ending;

// Any thread. For a publisher that holds events back until it knows.
void outbox_foretell(outbox *self, outbox_ending ending);
void *outbox_publisher(const outbox *self);

// Any thread. Waits until all that is committed is delivered, or at most this long.
outbox_figures outbox_await(outbox *self, int64_t most_ms);
// Any thread, after the last checkpoint. Ends the courier, which stores how far it has come.
void outbox_stop(outbox *self);
