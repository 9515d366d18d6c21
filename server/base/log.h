// The log, on stderr. Any thread may call. Secrets are hidden, and control characters are shown as
// escapes, so that event data can neither forge a line nor steer a terminal.
#pragma once

#include <stddef.h>

#include "base/buffer.h"

typedef enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR } log_level;

// Drops messages below `lowest`, which starts as LOG_INFO. Call before any thread starts.
void log_set_level(log_level lowest);
// Turns a message into whole lines. `subject` is the pipeline that it is about, or NULL.
typedef void log_layout(buffer *out, log_level level, const char *subject, const char *text,
                        size_t length);
// Replaces the layout for a terminal, and the subject of messages that name none. Call before any
// thread starts.
void log_set_layout(log_layout *layout_of_lines, const char *subject);
// For layouts: appends the text as a line, and each further line of it after `lead` and an indent.
void log_append_lines(buffer *out, const char *lead, const char *text, size_t length);
bool log_shows(log_level level);
// Drops this thread's messages, as when a second worker runs the script's top level again.
void log_mute(bool muted);
void log_write(log_level level, const char *text, size_t length);
void log_printf(log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
void log_about(const char *subject, log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Shows one line at the foot of a terminal, until the next call or message. "" removes it.
void log_status(const char *text);
