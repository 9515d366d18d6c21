// The writing half of neap.file.
#pragma once

#include "connectors/connector.h"

extern const sink_class FILE_SINK;

// Refuses options that cannot work together. It touches no file.
bool file_sink_check(const options *given, format kind, error *err);
