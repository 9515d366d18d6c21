// A call's options, which may come in its query or as a JSON object in its body.
#include <stdlib.h>

#include "admin/api.h"
#include "base/memory.h"
#include "codec/json_text.h"

typedef struct gathered_options {
    buffer members; // each with a comma in front
    bool is_text;
} gathered_options;

static void add_option(gathered_options *self, const char *name, const char *value, size_t length) {
    buffer_append_byte(&self->members, ',');
    json_write_message(&self->members, name, strlen(name));
    buffer_append_byte(&self->members, ':');
    self->is_text &= json_write_string(&self->members, value, length);
}

static void add_parameter(void *context, const char *name, const char *value, size_t length) {
    add_option(context, name, value, length);
}

// No Lua script starts with a brace. Content-Type says nothing: curl calls any body a form.
static bool add_body(api_call *self, api_body kind, gathered_options *into) {
    buffer *body = &self->request->body;
    if (kind == BODY_DATA) {
        self->body = *body;
        *body = (buffer){};
    }
    if (body->length == 0) return true;
    const char *text = buffer_text(body);
    if (kind == BODY_OPTIONS_OR_SCRIPT && text[strspn(text, " \t\r\n")] != '{') {
        add_option(into, "text", text, body->length);
        return true;
    }
    json_value object;
    if (!json_read_object(&self->options_text, text, body->length, &object, &self->why.cause)) {
        return error_wrap(&self->why.cause, "the request's body");
    }
    for (json_value one = json_value_first(object); one.node != 0; one = json_value_next(one)) {
        json_value_copy_member(one, &into->members);
    }
    return true;
}

static bool check_names(api_call *self, const char *allowed) {
    bool are_known = true;
    json_value one = json_value_first(self->options);
    for (; are_known && one.node != 0; one = json_value_next(one)) {
        size_t length;
        const char *name = json_member_key(one.document, one.node, &length);
        char *spaced = text_format(" %.*s ", (int)length, name);
        are_known = (memchr(name, ' ', length) == nullptr && strstr(allowed, spaced) != nullptr) ||
                    error_set(&self->why.cause, "there is no option \"%.*s\"; this call takes%.*s",
                              (int)length, name, *allowed != '\0' ? (int)strlen(allowed) - 1 : 5,
                              *allowed != '\0' ? allowed : " none");
        free(spaced);
    }
    return are_known;
}

bool api_read_options(api_call *self, api_body body, const char *allowed) {
    if (allowed == nullptr) return true;
    gathered_options given = {.is_text = true};
    buffer text = {};
    self->why.kind = REFUSAL_USAGE;
    http_each_parameter(self->request, add_parameter, &given);
    bool is_read = add_body(self, body, &given) &&
                   (given.is_text || error_set(&self->why.cause, "the request is not UTF-8 text"));
    json_write_object(&text, &given.members);
    is_read = is_read &&
              json_read_object(&self->options_text, text.data, text.length, &self->options,
                               &self->why.cause) &&
              check_names(self, allowed);
    buffer_free(&given.members);
    buffer_free(&text);
    return is_read;
}

bool api_flag(api_call *self, const char *name, bool *out) {
    json_value given = json_value_get(self->options, name);
    if (given.node == 0) return true;
    *out = json_value_is(given, JSON_TRUE) || json_value_says(given, "true") ||
           json_value_says(given, "1") || json_value_says(given, "");
    return *out || json_value_is(given, JSON_FALSE) || json_value_says(given, "false") ||
           json_value_says(given, "0") ||
           REFUSE(&self->why, REFUSAL_USAGE, "`%s` must be true or false", name);
}

bool api_text(api_call *self, const char *name, buffer *out) {
    json_value given = json_value_get(self->options, name);
    if (given.node == 0) return true;
    out->length = 0;
    if (json_value_is(given, JSON_INTEGER)) json_value_copy(given, out);
    const char *text = json_value_text(given, out);
    return (out->length > 0 && strlen(text) == out->length) ||
           REFUSE(&self->why, REFUSAL_USAGE,
                  "`%s` must be a string that is not empty and has no zero byte", name);
}

bool api_count(api_call *self, const char *name, uint64_t *out) {
    if (json_value_get(self->options, name).node == 0) return true;
    buffer text = {};
    bool is_count = api_text(self, name, &text) && text.length <= 18 &&
                    strspn(buffer_text(&text), "0123456789") == text.length;
    if (is_count) *out = strtoull(text.data, nullptr, 10);
    buffer_free(&text);
    return is_count || REFUSE(&self->why, REFUSAL_USAGE, "`%s` must be a whole number", name);
}
