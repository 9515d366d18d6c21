#pragma once

#include "connectors/connector.h"

extern const sink_class HTTP_SINK;

bool http_sink_check(const options *given, format kind, error *err);
