#include "engine/registry.h"

extern const connector_class LIST_CONNECTOR;
extern const connector_class NULL_CONNECTOR;
extern const connector_class STDOUT_CONNECTOR;
extern const connector_class TICK_CONNECTOR;

const connector_class *const CONNECTORS[] = {
    &LIST_CONNECTOR, &NULL_CONNECTOR, &STDOUT_CONNECTOR, &TICK_CONNECTOR, NULL,
};
