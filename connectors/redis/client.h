#pragma once

#include "connectors/client.h"

extern const client_class REDIS_CLIENT;
