#pragma once

#include "connectors/client.h"

extern const client_class HTTP_CLIENT;

bool http_client_check(const options *given, error *err);
