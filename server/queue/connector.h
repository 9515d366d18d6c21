// The two halves of neap.queue.
#pragma once

#include "connectors/connector.h"

extern const source_class QUEUE_SOURCE;
extern const sink_class QUEUE_SINK;

// Fails if there is no data directory.
bool queue_require_store(const connector_host *host, error *err);
