// The options that say how bytes become events, for the connectors that read a descriptor.
#pragma once

#include "codec/reader.h"
#include "connectors/connector.h"

// clang-format off
#define COLUMN_OPTIONS                         \
    {"columns", OPTION_TEXT_LIST, FOR_SOURCE}, \
    {"delimiter", OPTION_TEXT, FOR_SOURCE},    \
    {"header", OPTION_BOOLEAN | OPTION_COUNT | OPTION_TEXT_LIST, FOR_SOURCE}
#define PARSING_OPTIONS                                                       \
    COLUMN_OPTIONS,                                                           \
    {"encoding", OPTION_TEXT, FOR_SOURCE},                                    \
    {"limit", OPTION_COUNT, FOR_SOURCE},                                      \
    {"max_event", OPTION_SIZE, FOR_SOURCE},                                   \
    {"multiline.start", OPTION_TEXT, FOR_SOURCE},                             \
    {"multiline.timeout", OPTION_DURATION, FOR_SOURCE}
// clang-format on

// It points into the options.
typedef struct parsing {
    read_settings settings;
    uint64_t events_left; // in this run
    int64_t quiet_ms;     // input that has not grown for this long is taken as it stands
} parsing;

// Whatever the result, free `self` afterwards.
bool parsing_read(parsing *self, const options *given, format kind, error *err);
void parsing_free(parsing *self);
bool parsing_check(const options *given, format kind, error *err);
// For sinks too. Refuses the options of CSV with a format that would ignore them.
bool check_columns_apply(const options *given, format kind, error *err);
