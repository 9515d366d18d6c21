// Times to and from text, whatever the locale. Any thread may call. A NULL layout is RFC 3339, and
// a NULL zone is UTC.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "lib/tzdb.h"

// A checked strftime-style format.
typedef struct time_layout time_layout;

time_layout *time_layout_new(const char *format, size_t length, bool for_parsing, error *err);
void time_layout_free(time_layout *self);

// `zone` counts only if the text gives no offset.
bool time_parse(const char *text, size_t length, const time_layout *layout, const time_zone *zone,
                int64_t *ms, error *err);
void time_format(buffer *out, int64_t ms, const time_layout *layout, const time_zone *zone);
