#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/secret.h"

static const char *const PREFIXES[] = {"debug: ", "", "warning: ", "error: "};
static const char ERASE_LINE[] = "\r\033[K";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static log_level lowest_level = LOG_INFO;
static bool status_shown;
static thread_local bool thread_muted;

void log_append_lines(buffer *out, const char *lead, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte == '\n') {
            buffer_printf(out, "\n%s  ", lead);
        } else if ((byte < ' ' && byte != '\t') || byte == 0x7f) {
            buffer_printf(out, "\\x%02x", byte);
        } else {
            buffer_append_byte(out, (char)byte);
        }
    }
    buffer_append_byte(out, '\n');
}

static void lay_out_for_terminal(buffer *out, log_level level, const char *subject,
                                 const char *text, size_t length) {
    (void)subject;
    buffer_append_text(out, PREFIXES[level]);
    log_append_lines(out, "", text, length);
}

static log_layout *lay_out = lay_out_for_terminal;
static const char *usual_subject;

void log_set_layout(log_layout *layout_of_lines, const char *subject) {
    lay_out = layout_of_lines;
    usual_subject = subject;
}

void log_set_level(log_level lowest) {
    lowest_level = lowest;
}

bool log_shows(log_level level) {
    return level >= lowest_level && !thread_muted;
}

void log_mute(bool muted) {
    thread_muted = muted;
}

static void show(const char *text, size_t length, bool is_status) {
    pthread_mutex_lock(&lock);
    if (status_shown) fputs(ERASE_LINE, stderr);
    fwrite(text, 1, length, stderr);
    status_shown = is_status && length > 0;
    pthread_mutex_unlock(&lock);
}

static void write_about(const char *subject, log_level level, const char *text, size_t length) {
    if (!log_shows(level)) return;
    buffer redacted = {};
    buffer lines = {};
    secret_redact(&redacted, text, length);
    lay_out(&lines, level, subject, buffer_text(&redacted), redacted.length);
    show(lines.data, lines.length, false);
    buffer_free(&lines);
    buffer_free(&redacted);
}

void log_write(log_level level, const char *text, size_t length) {
    write_about(usual_subject, level, text, length);
}

__attribute__((format(printf, 3, 0))) static void print_about(const char *subject, log_level level,
                                                              const char *format,
                                                              va_list arguments) {
    char *text = nullptr;
    int length = vasprintf(&text, format, arguments);
    if (length < 0) return;
    write_about(subject, level, text, (size_t)length);
    free(text);
}

void log_printf(log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_about(usual_subject, level, format, arguments);
    va_end(arguments);
}

void log_about(const char *subject, log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_about(subject, level, format, arguments);
    va_end(arguments);
}

void log_status(const char *text) {
    show(text, strlen(text), true);
}
