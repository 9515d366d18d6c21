#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/secret.h"

static const char *const PREFIXES[] = {"debug: ", "", "warning: ", "error: "};
static const char ERASE_LINE[] = "\r\033[K";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static log_level lowest_level = LOG_INFO;
static bool status_shown;
static _Thread_local bool thread_muted;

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

void log_write(log_level level, const char *text, size_t length) {
    if (!log_shows(level)) return;
    buffer redacted = {0};
    buffer line = {0};
    secret_redact(&redacted, text, length);
    buffer_append_text(&line, PREFIXES[level]);
    for (size_t i = 0; i < redacted.length; i++) {
        unsigned char byte = (unsigned char)redacted.data[i];
        if (byte == '\n') {
            buffer_append_text(&line, "\n  ");
        } else if ((byte < ' ' && byte != '\t') || byte == 0x7f) {
            buffer_printf(&line, "\\x%02x", byte);
        } else {
            buffer_append_byte(&line, (char)byte);
        }
    }
    buffer_append_byte(&line, '\n');
    show(line.data, line.length, false);
    buffer_free(&line);
    buffer_free(&redacted);
}

void log_printf(log_level level, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) return;
    log_write(level, text, (size_t)length);
    free(text);
}

void log_status(const char *text) {
    show(text, strlen(text), true);
}
