// Reads a Redis stream from a position, and notices when entries after it have gone.
//
// An id alone cannot tell that, since ids have gaps of their own. So a position also counts the
// entries that it has passed, by the stream's `entries-added`. The rest of those must still be
// there.
#pragma once

#include "base/notes.h"
#include "connectors/redis/session.h"

typedef struct stream_id {
    uint64_t ms;
    uint64_t sequence;
} stream_id;

typedef char stream_id_text[2 * RESP_MAX_DIGITS + 2];

#define LAST_STREAM_ID ((stream_id){UINT64_MAX, UINT64_MAX})

bool stream_id_parse(const char *text, size_t length, stream_id *out);
// Returns the length.
size_t stream_id_write(stream_id self, stream_id_text out);
// The last id before this time.
stream_id stream_id_before(int64_t time_ms);

static inline bool stream_id_precedes(stream_id a, stream_id b) {
    return a.ms != b.ms ? a.ms < b.ms : a.sequence < b.sequence;
}

typedef struct stream_position {
    stream_id id;    // reading goes on after it
    uint64_t passed; // entries that are read or skipped
    // It stands for whichever entry is the oldest at the first fetch, so that a stream that is
    // trimmed all the time can be read from its start.
    bool is_floating;
} stream_position;

void stream_position_note(stream_position self, notes *out);
bool stream_position_recall(const notes *saved, stream_position *out);

typedef struct redis_stream {
    redis_session session;
    buffer key;
    bool is_fatal; // the last failure will not pass with time
    // As of the last call. They are zero for a stream that does not exist.
    bool exists;
    stream_id first; // of its entries, if it has any
    stream_id last;  // that it has given out
    uint64_t length;
    uint64_t added;
} redis_stream;

// Does not connect. Whatever the result, free `self`.
bool redis_stream_init(redis_stream *self, const options *given, error *err);
void redis_stream_free(redis_stream *self);

// These need a connected session.

bool redis_stream_describe(redis_stream *self, error *err);
// Finds the position after this id. Unless that is at an end, it has to count the later entries.
bool redis_stream_locate(redis_stream *self, stream_id after, stream_position *out, error *err);
// A list of at most `most` entries, each an id and a list of fields, none past `end`. The caller
// frees it. It fails rather than leave a gap.
redisReply *redis_stream_fetch(redis_stream *self, stream_position *from, stream_id end,
                               size_t most, error *err);
// Waits some seconds at most for an entry after this id.
bool redis_stream_await(redis_stream *self, stream_id after, error *err);

static inline stream_id stream_entry_id(const redisReply *entry) {
    stream_id id = {};
    stream_id_parse(entry->element[0]->str, entry->element[0]->len, &id);
    return id;
}
