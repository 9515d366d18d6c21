#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "script/inspect.h"

enum { MAX_ENCODED_BYTES = 1 << 30, MAX_PATH_BYTES = 200, KEEP_MEMBERS = 64 * 1024 };

encoder *encoder_new(const void *anchor) {
    encoder *self = memory_apart(1, sizeof *self);
    lua_value *const constants[] = {
        &self->null,      &self->tombstone,   &self->document_key, &self->object_key,
        &self->array_key, &self->class_key,   &self->fields_key,   &self->times_key,
        &self->name_key,  &self->to_json_key, &self->to_bytes_key,
    };
    uint32_t item = 2;
    self->anchor = anchor;
    for (size_t i = 0; i < COUNT_OF(constants); i++) *constants[i] = table_item(anchor, item++);
    self->exact_type = ((const lua_cdata *)object_of(table_item(anchor, item)))->type;
    self->object_class = object_of(table_item(anchor, item + 1));
    return self;
}

static void free_spilled_keys(encoder *self) {
    while (self->spilled_count > 0) free(self->spilled_keys[--self->spilled_count]);
}

void encoder_free(encoder *self) {
    free_spilled_keys(self);
    free(self->spilled_keys);
    free(self->members);
    buffer_free(&self->scratch);
    buffer_free(&self->path);
    free(self);
}

lua_value encoder_begin(encoder *self, const buffer *out, bool converted) {
    free_spilled_keys(self);
    if (self->member_capacity > KEEP_MEMBERS) {
        free(self->members);
        self->members = nullptr;
        self->member_capacity = 0;
    }
    self->member_count = 0;
    self->converted = converted;
    self->takes_bytes = false;
    self->length_limit = out->length + MAX_ENCODED_BYTES;
    self->result = ENCODE_DONE;
    return table_item(self->anchor, 1);
}

bool encoder_fail(encoder *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->problem.message, sizeof self->problem.message, format, arguments);
    va_end(arguments);
    self->result = ENCODE_FAILED;
    self->path.length = 0;
    return false;
}

bool encoder_check_descent(encoder *self, const buffer *out, int depth) {
    if (depth > JSON_MAX_DEPTH) {
        return encoder_fail(self, "it holds itself, or is nested more than %d deep",
                            JSON_MAX_DEPTH);
    }
    return out->length <= self->length_limit || encoder_fail(self, "the event is over 1 GiB");
}

bool encoder_check_outlet(encoder *self, const buffer *out) {
    return out->length <= MAX_ENCODED_BYTES ||
           encoder_fail(self, "one event has made over 1 GiB of output");
}

bool encoder_refuse(encoder *self, lua_value value) {
    if (tag_of(value) == TAG_CDATA) {
        return encoder_fail(self, "it is a literal such as 1LL; write neap.int \"1\" instead");
    }
    return encoder_fail(self, "it is a %s, not data",
                        tag_of(value) == TAG_FUNCTION ? "function" : "coroutine or object");
}

static bool blame(encoder *self, const char *step) {
    buffer *path = &self->path;
    size_t length = strlen(step);
    if (self->result != ENCODE_FAILED) return false;
    buffer_reserve(path, length);
    memmove(path->data + length, path->data, path->length);
    memcpy(path->data, step, length); // NOLINT(bugprone-not-null-terminated-result)
    path->length = path->length + length < MAX_PATH_BYTES ? path->length + length : MAX_PATH_BYTES;
    return false;
}

bool encoder_blame_key(encoder *self, const char *key, size_t length) {
    char step[64];
    snprintf(step, sizeof step, ".%.*s", length < sizeof step ? (int)length : (int)sizeof step,
             key);
    return blame(self, step);
}

bool encoder_blame_item(encoder *self, size_t index) {
    char step[32];
    snprintf(step, sizeof step, "[%zu]", index + 1);
    return blame(self, step);
}

const char *encoder_problem(encoder *self) {
    if (self->path.length > 0) {
        const char *path = buffer_text(&self->path);
        error_wrap(&self->problem, "cannot write `%s`", path + (*path == '.'));
    } else {
        error_wrap(&self->problem, "cannot write the value");
    }
    return self->problem.message;
}

encode_result encoder_write_json(encoder *self, buffer *out, bool converted) {
    size_t start = out->length;
    if (!encode_json(self, out, encoder_begin(self, out, converted), false, 0)) out->length = start;
    return self->result;
}
