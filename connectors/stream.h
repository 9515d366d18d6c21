// Output to a descriptor that cannot take anything back: standard output, a pipe or a device.
#pragma once

#include "codec/compress.h"
#include "codec/layout.h"
#include "connectors/connector.h"

typedef struct stream {
    int fd;           // the owner's
    const char *name; // for messages; the owner's
    layout layout;
    compressor *compressor; // NULL for none; freed with the stream
    bool in_frame;
    bool has_frame;
    buffer body;
    buffer compressed;
} stream;

// Nothing is held back, except inside a compressor.
bool stream_write(stream *self, const sink_events *events, error *err);
// Ends a compressed frame and, at the last checkpoint, the layout.
bool stream_flush(stream *self, checkpoint_reason reason, error *err);
void stream_free(stream *self);
