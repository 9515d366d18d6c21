// Ids and positions as text.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "connectors/redis/source_stream.h"

static const char NOTE[] = "position";

static bool parse_digits(const char *at, const char *end, uint64_t *out) {
    *out = 0;
    for (const char *digit = at; digit < end; digit++) {
        if (*digit < '0' || *digit > '9' || __builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, (uint64_t)(*digit - '0'), out)) {
            return false;
        }
    }
    return at < end;
}

bool stream_id_parse(const char *text, size_t length, stream_id *out) {
    const char *dash = memchr(text, '-', length);
    return dash != nullptr && parse_digits(text, dash, &out->ms) &&
           parse_digits(dash + 1, text + length, &out->sequence);
}

size_t stream_id_write(stream_id self, stream_id_text out) {
    size_t length = resp_digits(out, self.ms);
    out[length++] = '-';
    length += resp_digits(out + length, self.sequence);
    out[length] = '\0';
    return length;
}

stream_id stream_id_before(int64_t time_ms) {
    return time_ms > 0 ? (stream_id){(uint64_t)time_ms - 1, UINT64_MAX} : (stream_id){};
}

void stream_position_note(stream_position self, notes *out) {
    stream_id_text id;
    char text[sizeof id + RESP_MAX_DIGITS + 1];
    stream_id_write(self.id, id);
    int length = self.is_floating ? snprintf(text, sizeof text, "%s", id)
                                  : snprintf(text, sizeof text, "%s %" PRIu64, id, self.passed);
    notes_set(out, NOTE, text, (size_t)length);
}

bool stream_position_recall(const notes *saved, stream_position *out) {
    const char *text = notes_get(saved, NOTE);
    if (text == nullptr) return false;
    size_t length = strcspn(text, " ");
    out->is_floating = text[length] == '\0';
    out->passed = strtoull(text + length, nullptr, 10);
    return stream_id_parse(text, length, &out->id);
}
