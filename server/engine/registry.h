// Every connector in the binary.
#pragma once

#include "connectors/connector.h"

// Ends with NULL.
extern const connector_class *const CONNECTORS[];
