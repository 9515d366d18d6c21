// The id of an event in a queue. As a number, it is the millisecond of its append times a million,
// plus a count; so a millisecond that is full runs on into the next. As text, it is
// "z/2022/04/20/15/04/1650467040000-0000001", which sorts as the numbers do. Any thread may call.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { EID_LENGTH = 40, EIDS_PER_MS = 1000000 };
// Above every eid, and within SQLite's integers.
#define EID_END ((uint64_t)9000000000000 * EIDS_PER_MS)

typedef struct eid_text {
    char text[EID_LENGTH + 1];
} eid_text;

// Returns `out->text`.
const char *eid_format(uint64_t eid, eid_text *out);
// The least eid that this time or any later one can have.
uint64_t eid_at_time(int64_t ms);
// Takes an eid, or the start of one. Gives the least eid that sorts after the text, or with
// `inclusive` the least that does not sort before it.
bool eid_bound(const char *text, bool inclusive, uint64_t *out, error *err);
