// Credentials that a script has read, so that no message repeats them. Any thread may call.
#pragma once

#include <stddef.h>

#include "base/buffer.h"

void secret_register(const char *bytes, size_t length);
// Appends `text` to `out` with each registered secret replaced by a placeholder.
void secret_redact(buffer *out, const char *text, size_t length);
