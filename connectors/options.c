#include "connectors/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/memory.h"

static option *add(options *self, const char *name, option_type type) {
    self->items = memory_resize(self->items, self->count + 1, sizeof *self->items);
    option *added = &self->items[self->count++];
    *added = (option){.name = text_copy(name), .type = type};
    return added;
}

void options_add_text(options *self, const char *name, option_type type, const char *text,
                      size_t length) {
    option *added = add(self, name, type);
    added->text = text_copy_length(text, length);
    added->length = length;
}

void options_add_number(options *self, const char *name, option_type type, double number) {
    add(self, name, type)->number = number;
}

void options_copy(options *self, const options *original) {
    for (const option *one = original->items; one < original->items + original->count; one++) {
        if (one->text != nullptr) {
            options_add_text(self, one->name, one->type, one->text, one->length);
        } else {
            options_add_number(self, one->name, one->type, one->number);
        }
    }
}

bool options_equal(const options *a, const options *b) {
    const option *twin = nullptr;
    for (const option *one = a->items; one < a->items + a->count; one++) {
        bool goes_on = twin != nullptr && strcmp(twin->name, one->name) == 0;
        twin = option_next(b, one->name, goes_on ? twin : nullptr);
        if (twin == nullptr || twin->type != one->type || twin->number != one->number ||
            bytes_compare(twin->text, twin->length, one->text, one->length) != 0) {
            return false;
        }
    }
    return a->count == b->count;
}

void options_free(options *self) {
    for (size_t i = 0; i < self->count; i++) {
        free(self->items[i].name);
        free(self->items[i].text);
    }
    free(self->items);
    *self = (options){};
}

const option *option_next(const options *self, const char *name, const option *previous) {
    size_t first = previous == nullptr ? 0 : (size_t)(previous - self->items) + 1;
    for (size_t i = first; i < self->count; i++) {
        if (strcmp(self->items[i].name, name) == 0) return &self->items[i];
    }
    return nullptr;
}

static const option *find(const options *self, const char *name, unsigned types) {
    const option *found = option_next(self, name, nullptr);
    return found != nullptr && (found->type & types) != 0 ? found : nullptr;
}

const char *option_text(const options *self, const char *name, const char *fallback) {
    const option *found = find(self, name, OPTION_TEXT);
    return found != nullptr ? found->text : fallback;
}

double option_number(const options *self, const char *name, double fallback) {
    const option *found =
        find(self, name, OPTION_COUNT | OPTION_SIZE | OPTION_DURATION | OPTION_VALUES);
    return found != nullptr ? found->number : fallback;
}

bool option_flag(const options *self, const char *name, bool fallback) {
    const option *found = find(self, name, OPTION_BOOLEAN);
    return found != nullptr ? found->number != 0 : fallback;
}
