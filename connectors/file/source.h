// The reading half of neap.file.
#pragma once

#include "connectors/connector.h"

extern const source_class FILE_SOURCE;

// Refuses options that cannot work together. It touches no file.
bool file_source_check(const options *given, format kind, error *err);
