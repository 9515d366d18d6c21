// The log, on stderr. Any thread may call. Secrets are hidden, and control characters are shown as
// escapes, so that event data can neither forge a line nor steer a terminal.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR } log_level;

// Drops messages below `lowest`, which starts as LOG_INFO. Call before any thread starts.
void log_set_level(log_level lowest);
bool log_shows(log_level level);
// Drops this thread's messages, as when a second worker runs the script's top level again.
void log_mute(bool muted);
void log_write(log_level level, const char *text, size_t length);
void log_printf(log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Shows one line at the foot of a terminal, until the next call or message. "" removes it.
void log_status(const char *text);
