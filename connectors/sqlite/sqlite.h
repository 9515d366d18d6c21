#pragma once

#include "connectors/client.h"

extern const sink_class SQLITE_SINK;
extern const client_class SQLITE_CLIENT;
