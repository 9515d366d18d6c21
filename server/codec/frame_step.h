// The inside of a framer, for the files that know one format each.
#pragma once

#include "codec/framer.h"

// Where a record that turns out to be broken would end. While there is one, no bytes are dropped.
typedef struct frame_fallback {
    size_t length; // 0 if there is none
    uint64_t lines;
    size_t indent;
} frame_fallback;

// What has been learnt about the record at the front, so that no byte is searched twice. It is
// zeroed between records, and never saved.
typedef struct frame_scan {
    size_t scanned;   // bytes at hand that need no second look
    uint64_t dropped; // bytes cut from the middle of a record that is over the limit
    uint64_t lines;   // line ends among the scanned bytes
    frame_fallback fallback;
    bool quoted;
    union {
        bool line_joined; // multiline: the line at `scanned` is known to belong to the record
        size_t quote_at;  // CSV: just past the quote that opened the present cell
        struct {
            const char *problem;
            uint64_t objects; // a bit for each of the 64 outermost levels: is it an object?
            size_t depth;
            size_t indent;
            bool line_start; // only blanks since the last line end
            bool laid_out;   // the opening bracket has a line to itself
            char last;       // the last byte outside strings that was not a blank
        } json;
    };
} frame_scan;

struct framer {
    const framing *settings;
    char *name;
    size_t max_event;
    uint64_t records_left;
    uint64_t stop_offset;
    frame_state state;
    frame_scan scan;
    fingerprint print;
    buffer held;
    // During a cut:
    batch *out;
    size_t at; // where the front record starts in the batch's data
    frame_end end;
    error *err;
    bool failed;
};

// A step looks at the uncut bytes, and returns false if it cannot get further without more.
typedef bool frame_step(framer *self, const char *text, size_t length);
frame_step frame_line, frame_multiline, frame_json_line, frame_json, frame_csv, frame_whole;

// Moves past `taken` bytes, which hold `lines` line ends. Returns true.
bool frame_skip(framer *self, size_t taken, uint64_t lines);
// Adds the first `length` bytes as a record, rejected if there is a `problem`, and then skips.
bool frame_emit(framer *self, size_t length, size_t taken, uint64_t lines, const char *problem);

static inline bool frame_is_too_long(const framer *self, size_t length) {
    return length + self->scan.dropped > self->max_event;
}

static inline bool frame_is_ending(const framer *self) {
    return self->end >= FRAME_PAUSE;
}

// Whether the text stops inside a JSON string, object or array.
bool json_is_unfinished(const char *text, size_t length);
// Takes the space after each delimiter out of the batch's rows.
void frame_drop_spaces(batch *out);
// Turns each CRLF inside the batch's records into LF.
void frame_drop_returns(batch *out);
