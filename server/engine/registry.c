#include "engine/registry.h"

extern const connector_class CUSTOM_SINK_CONNECTOR;
extern const connector_class CUSTOM_SOURCE_CONNECTOR;
extern const connector_class FILE_CONNECTOR;
extern const connector_class HTTP_CONNECTOR;
extern const connector_class KAFKA_CONNECTOR;
extern const connector_class LIST_CONNECTOR;
extern const connector_class NULL_CONNECTOR;
extern const connector_class POSTGRES_CONNECTOR;
extern const connector_class PROCESSOR_CONNECTOR;
extern const connector_class QUEUE_CONNECTOR;
extern const connector_class REDIS_CONNECTOR;
extern const connector_class SQLITE_CONNECTOR;
extern const connector_class STDIN_CONNECTOR;
extern const connector_class STDOUT_CONNECTOR;
extern const connector_class TICK_CONNECTOR;

const connector_class *const CONNECTORS[] = {
    &CUSTOM_SINK_CONNECTOR, &CUSTOM_SOURCE_CONNECTOR, &PROCESSOR_CONNECTOR, &FILE_CONNECTOR,
    &HTTP_CONNECTOR,        &KAFKA_CONNECTOR,         &LIST_CONNECTOR,      &NULL_CONNECTOR,
    &POSTGRES_CONNECTOR,    &QUEUE_CONNECTOR,         &REDIS_CONNECTOR,     &SQLITE_CONNECTOR,
    &STDIN_CONNECTOR,       &STDOUT_CONNECTOR,        &TICK_CONNECTOR,      nullptr,
};
