// A queue's events as JSON.
#pragma once

#include "codec/json_document.h"
#include "codec/lineage.h"
#include "queue/page.h"

// Zeroed, it is ready.
typedef struct envelope_printer {
    buffer out;
    json_document document;
    json_scanner *scanner;
} envelope_printer;

void printer_free(envelope_printer *self);
// Appends the envelope's members, without braces.
void printer_write_event(envelope_printer *self, const char *queue, const queue_event *event);
// The same for a span of lineage.
void printer_write_span(envelope_printer *self, const lineage_span *span);
