// The encoding of values in state and between workers. It is part of the store's format: a change
// needs a new format version. Counts and lengths are varints.
//
// A row of state is: the step's version, two signed varints for times, and one value. Before
// that may stand ROW_HAS_LINEAGE, a length, and a lineage as in codec/lineage.h.
#pragma once

#include "base/varint.h"

enum { ROW_HAS_LINEAGE = 0 }; // which is no version

typedef enum value_tag {
    VALUE_NULL,
    VALUE_FALSE,
    VALUE_TRUE,
    VALUE_TOMBSTONE,
    VALUE_INTEGER, // a signed varint
    VALUE_DOUBLE,  // eight bytes
    VALUE_STRING,  // length, bytes
    VALUE_DIGITS,  // length, the digits of an exact integer
    VALUE_JSON,    // a length of four bytes, and a decoded object or array as its text
    VALUE_PATCHED, // count; a VALUE_JSON; that many keys and values to set, which JSON cannot hold
    VALUE_TABLE,   // item count, pair count; the items from 1; the other keys and values
    VALUE_ARRAY,   // the same, for a table that is marked as an array
    VALUE_RECORD,  // the counts; the type's name as a VALUE_STRING; the rest, in field order
    VALUE_TIME,    // stands before the value of a record's time field
} value_tag;
