// neap.kafka as a sink: an outbox's publisher. Each shipment is one Kafka transaction, which also
// commits the outbox's number as an offset of a group that has no members.
#pragma once

#include "connectors/connector.h"

extern const sink_class KAFKA_SINK;
