#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void describe(error *self, const char *cause,
                                                           const char *format, va_list arguments) {
    error result;
    size_t length = (size_t)vsnprintf(result.message, sizeof result.message, format, arguments);
    if (cause[0] != '\0' && length + 2 < sizeof result.message) {
        size_t room = sizeof result.message - length;
        snprintf(result.message + length, room, ": %.*s", (int)room - 3, cause);
    }
    *self = result;
}

bool error_set(error *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(self, "", format, arguments);
    va_end(arguments);
    return false;
}

bool error_system(error *self, const char *format, ...) {
    char scratch[128];
    const char *cause = strerror_r(errno, scratch, sizeof scratch);
    va_list arguments;
    va_start(arguments, format);
    describe(self, cause, format, arguments);
    va_end(arguments);
    return false;
}

bool error_wrap(error *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(self, self->message, format, arguments);
    va_end(arguments);
    return false;
}
