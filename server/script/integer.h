// Arithmetic on integers of any length, written as decimal digits.
#pragma once

#include "base/buffer.h"

// Replaces `out` with `left` + - * / or % `right`, where % takes the sign of `right` as in Lua.
// Returns false if the result is not an integer, or if the work would be out of all proportion.
bool integer_compute(buffer *out, int operation, const char *left, const char *right);
