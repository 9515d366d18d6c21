// A sink's own dead letters pass no step. Their job carries their lines, and hands them to the
// sink's outbox when it is delivered.
#include "engine/pipeline.h"

port *replay_find_sink(pipeline *owner, letter *next) {
    for (port *sink = owner->sinks; sink < owner->sinks + owner->plan->sink_count; sink++) {
        if (sink->link->class->sink->publisher != nullptr &&
            strcmp(sink->link->name, buffer_text(&next->sink)) == 0) {
            return sink;
        }
    }
    return nullptr;
}

static bool send_again(port *sink, letter *next, error *err) {
    buffer *event = &next->envelope;
    buffer_append(event, next->bytes.data, next->bytes.length);
    sink_events one = {
        .target = next->has_target ? buffer_text(&next->target) : nullptr,
        .format = next->format,
        .header = buffer_text(&next->header),
        .header_length = next->header.length,
        .data = event->data,
        .length = event->length,
        .lengths = &(uint32_t){(uint32_t)event->length},
        .count = 1,
        .source = buffer_text(&next->source),
        .partition = buffer_text(&next->file),
        .is_replayed = true,
    };
    return sink->link->sink->write(sink->connector, &one, err);
}

bool replay_send_to_sinks(pipeline *owner, job *one, error *err) {
    buffer *lines = &one->sink_letters;
    if (lines->length == 0) return true;
    letter next = {.scanner = json_scanner_new()};
    bool sent = true;
    for (size_t at = 0, length; sent && at < lines->length; at += length + 1) {
        length = strlen(lines->data + at);
        letter_read(&next, lines, at, length);
        sent = send_again(replay_find_sink(owner, &next), &next, err);
        owner->replay.delivered.count++;
        owner->home->tally.events_out++;
    }
    letter_free(&next);
    buffer_free(lines);
    return sent;
}
