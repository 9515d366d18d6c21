// Reads the encoding of state and messages one step at a time, for lua/neap/stored.lua.
#pragma once

#include "script/document.h"
#include "state/value_format.h"

// These follow on from `found`. The counts are in the document's `length` and `key_length`.
enum {
    FOUND_TOMBSTONE = FOUND_STALE + 1,
    FOUND_TABLE,
    FOUND_MARKED_ARRAY,
    FOUND_RECORD,
    FOUND_PATCHED,
    FOUND_TIME,
    FOUND_DAMAGE,
};

typedef struct row_header {
    int32_t version;
    uint32_t lineage_length;
    const char *lineage; // in the row
    double time;
    double stamp;
} row_header;

// Points the reader at a whole row's value, and gives what stands before that.
void value_open_row(value_reader *reader, const char *bytes, size_t length, row_header *out);

// Describes the next thing in `into`, which also takes any JSON and must own its text.
int value_next(value_reader *from, document *into, json_scanner *scanner);
