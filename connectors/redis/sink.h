#pragma once

#include "connectors/connector.h"

extern const sink_class REDIS_SINK;

bool redis_check_sink(const options *given, format kind, error *err);
