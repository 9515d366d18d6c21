#pragma once

#include "connectors/connector.h"

extern const source_class HTTP_SOURCE;
