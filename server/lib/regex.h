// PCRE2 patterns. A pattern and a matcher each serve one thread at a time.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct regex_pattern regex_pattern;
// The memory that matching needs, for any pattern.
typedef struct regex_matcher regex_matcher;

typedef struct regex_facts {
    uint32_t groups;
    uint32_t names;
    bool is_utf8;
    size_t memory_bytes;
} regex_facts;

// `flags` holds letters out of "imsxub".
regex_pattern *regex_pattern_new(const char *text, size_t length, const char *flags,
                                 regex_facts *facts, error *err);
void regex_pattern_free(regex_pattern *self);
// One of the names, counted from 0, and the group that has it.
const char *regex_pattern_name(const regex_pattern *self, uint32_t index, uint32_t *group);

enum { REGEX_MAX_GROUPS = 1000, REGEX_UNSET = -1 };

typedef enum regex_outcome { REGEX_FOUND, REGEX_NOT_FOUND, REGEX_GAVE_UP } regex_outcome;

regex_matcher *regex_matcher_new(void);
void regex_matcher_free(regex_matcher *self);
// Where a match is put: the start and end offsets of the whole, then of each group, or REGEX_UNSET.
// The address never changes.
const int32_t *regex_matcher_spans(const regex_matcher *self);

// For a UTF-8 pattern, the caller sees to it that `text` is valid and that `offset` starts a
// character. `after_empty` rules out an empty match at `offset`, so that a search can move on.
regex_outcome regex_search(regex_matcher *self, const regex_pattern *pattern, const char *text,
                           size_t length, size_t offset, bool after_empty, error *err);
