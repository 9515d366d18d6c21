// The log of a server and its pipelines, in which each line has a time, a level and a pipeline.
#pragma once

#include "base/log.h"

// The layout named "text" or "json", or NULL.
log_layout *log_format_named(const char *name);
