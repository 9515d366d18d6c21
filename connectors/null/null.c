// A sink that discards its events. They are still encoded, so their mistakes show.
#include "connectors/connector.h"

static void *null_open(connector_host *host, error *err) {
    (void)err;
    return host;
}

static bool null_write(void *self, const sink_events *events, error *err) {
    (void)self, (void)events, (void)err;
    return true;
}

static void null_close(void *self) {
    (void)self;
}

static const sink_class SINK = {
    .open = null_open,
    .write = null_write,
    .close = null_close,
    .guarantee = "discards its events",
};

const connector_class NULL_CONNECTOR = {
    .kind = "null",
    .options = (const option_spec[]){{}},
    .sink = &SINK,
};
