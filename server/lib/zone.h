// Time zones by the names that users write. Any thread may call.
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "lib/tzdb.h"

// Takes an IANA name, "UTC", "Z" or an offset such as "+05:30". Free the result with `tzdb_free`.
time_zone *zone_open(const char *name, size_t length, error *err);

// The length of the "+hh", "+hhmm", "+hh:mm" or "+hh:mm:ss" that `text` starts with, or 0.
size_t zone_read_offset(const char *text, size_t length, int32_t *seconds);
