#pragma once

#include "connectors/connector.h"

extern const source_class REDIS_SOURCE;

bool redis_check_source(const options *given, format kind, error *err);
