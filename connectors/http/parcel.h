// One request, turned into records or into the reason why not. Only a source's `read` uses it.
#pragma once

#include "connectors/http/channel.h"
#include "connectors/parsing.h"

enum { PARCEL_BROKEN = 0 }; // in place of a status: the source must fail

typedef struct parcel {
    connector_host *host;
    parsing rules;
    size_t max_body;
    bool has_verify;
    uint64_t id;
    int64_t arrived_ms;
    batch events;
    buffer headers; // as an envelope has them
    buffer scratch;
} parcel;

// Whatever the result, free `self` afterwards.
bool parcel_init(parcel *self, connector_host *host, size_t max_body, error *err);
void parcel_free(parcel *self);
// Returns 200 if all of its events are good. With 500, `err` is not for the sender's eyes.
unsigned parcel_open(parcel *self, channel_message *request, error *err);
// Moves its events to the end of a batch, unless those that are there have another layout.
bool parcel_move(parcel *self, batch *out);
