// A connector in its role as a client. One thread fills and checks it; it then never changes, and
// any thread may use it.
#pragma once

#include <stddef.h>

#include "base/error.h"

typedef struct client_target client_target;

// `name` stands for it in messages, so it holds no credential.
client_target *target_new(const char *kind, const char *name);
// `type` is named as in a plan. `text` is NULL for a number.
void target_add(client_target *self, const char *name, const char *type, const char *text,
                size_t length, double number);
bool target_check(client_target *self, error *err);
void target_release(client_target *self);
