#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "client/parts.h"
#include "engine/plan.h"
#include "engine/registry.h"

enum { DEFAULT_CALL_TIMEOUT_MS = 10000, DEFAULT_RETRIES = 3 };

client_target *target_new(const char *kind, const char *name) {
    const connector_class *const *class = CONNECTORS;
    while (strcmp((*class)->kind, kind) != 0) class++;
    client_target *self = memory_zeroed(1, sizeof *self);
    *self = (client_target){*class, text_copy(name), .users = 1};
    return self;
}

void target_add(client_target *self, const char *name, const char *type, const char *text,
                size_t length, double number) {
    if (text != nullptr) {
        options_add_text(&self->options, name, option_type_named(type), text, length);
        self->hash += XXH3_64bits(text, length);
    } else {
        options_add_number(&self->options, name, option_type_named(type), number);
    }
}

bool target_check(client_target *self, error *err) {
    const options *given = &self->options;
    self->timeout_ms = (int64_t)option_number(given, "timeout", DEFAULT_CALL_TIMEOUT_MS);
    self->retries = (int64_t)option_number(given, "retries", DEFAULT_RETRIES);
    self->links = (size_t)option_number(given, "connections", (double)self->class->client->links);
    if (self->timeout_ms < 1) return error_set(err, "`timeout` must be at least \"1ms\"");
    if (self->links < 1) return error_set(err, "`connections` must be at least 1");
    return self->class->check == nullptr || self->class->check(given, FOR_CLIENT, FORMAT_AUTO, err);
}

bool targets_equal(const client_target *a, const client_target *b) {
    return a == b || (a->hash == b->hash && a->class == b->class && strcmp(a->name, b->name) == 0 &&
                      options_equal(&a->options, &b->options));
}

client_target *target_share(client_target *self) {
    self->users++;
    return self;
}

void target_release(client_target *self) {
    if (self == nullptr || --self->users > 0) return;
    options_free(&self->options);
    free(self->name);
    free(self);
}
