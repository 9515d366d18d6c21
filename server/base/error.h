// The one error style: a function that can fail takes an `error *` last, and returns false or NULL
// after filling it. A message names the place, the cause and, where there is one, the remedy.
#pragma once

typedef struct error {
    char message[1024];
} error;

// Each returns false, so that `return error_set(...)` ends a function.
bool error_set(error *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Adds ": " and the text of errno.
bool error_system(error *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Puts the context and ": " in front of the cause that `self` already holds.
bool error_wrap(error *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
