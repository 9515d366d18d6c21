#include "connectors/feed.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

// Input that yields no record must not keep a worker from stopping.
enum { READS_PER_TURN = 64 };

feed feed_open(int fd, const char *name, const parsing *rules) {
    read_place start = read_place_start(&rules->settings, name);
    return (feed){fd, text_copy(name), reader_new(&rules->settings, name, fd, &start)};
}

void feed_close(feed *self) {
    reader_free(self->input);
    free(self->name);
}

static reader_result read_once(feed *self, parsing *rules, frame_end end, batch *out, error *err) {
    uint64_t before = reader_intake(self->input)->at;
    reader_expect(self->input, INTAKE_STREAM, end);
    reader_bound(self->input, rules->events_left, UINT64_MAX);
    reader_result result = reader_read(self->input, out, err);
    if (reader_intake(self->input)->at > before) self->grew_ms = clock_steady_ms();
    rules->events_left -= out->count;
    self->ended = result == READER_ENDED;
    return result;
}

read_result feed_read(feed *self, parsing *rules, waker *alarm, int64_t *wake_ms, batch *out,
                      error *err) {
    if (self->ended || rules->events_left == 0) return READ_END;
    reader_result result = READER_MORE;
    for (int turn = 0; turn < READS_PER_TURN && result == READER_MORE && out->count == 0; turn++) {
        result = read_once(self, rules, FRAME_MORE, out, err);
    }
    if (result == READER_DRY && out->count == 0 && reader_is_holding(self->input)) {
        int64_t now_ms = clock_steady_ms();
        if (now_ms >= self->grew_ms + rules->quiet_ms) {
            result = read_once(self, rules, FRAME_QUIET, out, err);
        }
        int64_t quiet_ms = self->grew_ms + rules->quiet_ms;
        if (now_ms < quiet_ms && quiet_ms < *wake_ms) *wake_ms = quiet_ms;
    }
    if (result == READER_FAILED) return READ_FAILED;
    if (out->count > 0) {
        buffer_append_text(&out->partition, self->name);
        return READ_BATCH;
    }
    if (self->ended) return READ_END;
    if (result == READER_DRY) return waker_on_input(alarm, self->fd, err) ? READ_WAIT : READ_FAILED;
    *wake_ms = 0;
    return READ_WAIT;
}
