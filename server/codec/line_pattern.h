// A PCRE2 pattern that lines are tested against. One thread uses it at a time.
#pragma once

#include <stddef.h>

#include "base/error.h"

typedef struct line_pattern line_pattern;

line_pattern *line_pattern_new(const char *pattern, size_t length, error *err);
void line_pattern_free(line_pattern *self);
// A line on which the pattern backtracks past its limit does not match.
bool line_pattern_matches(line_pattern *self, const char *line, size_t length);
