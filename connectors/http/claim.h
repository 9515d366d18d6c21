// How a pipeline's process gets its routes from the front, and gives them up. Loop thread.
#pragma once

#include <sys/queue.h>

#include "connectors/connector.h"
#include "connectors/http/channel.h"
#include "connectors/http/terms.h"

// Starts zeroed, and must not move.
typedef struct route_claim {
    LIST_ENTRY(route_claim) entry;
    uint64_t id; // 0 unless it is granted
    bool uses_own_front;
} route_claim;

// Connects `wire`, on which the route's requests then come. Whatever the result, close that and
// then release the claim.
bool claim_make(route_claim *self, const connector_host *host, const route_terms *terms,
                channel *wire, error *err);
// A server keeps the route for the pipeline's next source, until claims_settle.
void claim_release(route_claim *self);
// Tells the server which routes remain. It cannot judge that by which sources are connected: a
// pipeline that fails just after it has started must keep its routes.
void claims_settle(const char *pipeline, const char *server_directory);
