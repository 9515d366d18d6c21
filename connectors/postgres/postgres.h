#pragma once

#include "connectors/client.h"

extern const sink_class POSTGRES_SINK;
extern const client_class POSTGRES_CLIENT;
