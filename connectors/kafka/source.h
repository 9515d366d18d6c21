// neap.kafka as a source.
#pragma once

#include "connectors/connector.h"

extern const source_class KAFKA_SOURCE;

bool kafka_check_source(const options *given, format kind, error *err);
