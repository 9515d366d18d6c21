// The calls that change a pipeline. Each becomes an operation.
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "admin/api.h"
#include "admin/operation.h"
#include "codec/json_text.h"
#include "engine/reset.h"

static void on_done(operation *done) {
    http_request *request = done->context;
    const tenant *subject = done->subject;
    if (done->has_failed) {
        answer_refusal(request, &done->why);
        return;
    }
    buffer text = {};
    buffer_printf(&text, "{\"name\":\"%s\",\"state\":\"%s\"", subject->name,
                  subject->version != 0 ? TENANT_STATE_NAMES[subject->state] : "removed");
    if (subject->version != 0) buffer_printf(&text, ",\"version\":%" PRId64, subject->version);
    buffer_printf(&text, "%s}", buffer_text(&done->answer));
    answer_json(request, &text);
}

static bool submit(api_call *call, operation *change, bool is_valid) {
    if (!is_valid) {
        operation_free(change);
        return false;
    }
    change->done = on_done;
    change->context = call->request;
    operation_submit(call->owner, call->name, change);
    api_call_free(call);
    return true;
}

static bool pass_flag(api_call *call, const char *name, operation *change) {
    bool is_set = false;
    if (!api_flag(call, name, &is_set)) return false;
    buffer_printf(&change->members, ",\"%s\":%s", name, is_set ? "true" : "false");
    return true;
}

// `text` holds the default, or nothing for an option that may be left out.
static bool pass_text(api_call *call, const char *name, buffer *text, operation *change) {
    if (!api_text(call, name, text)) return false;
    return text->length == 0 || json_write_member(&change->members, name, buffer_text(text)) ||
           REFUSE(&call->why, REFUSAL_USAGE, "`%s` is not UTF-8 text", name);
}

// One of "NAME=VALUE", or a member of an object if `is_member`.
static bool add_setting(json_value given, bool is_member, buffer *list) {
    buffer text = {};
    size_t name_length = 0;
    if (is_member) {
        const char *name = json_member_key(given.document, given.node, &name_length);
        buffer_append(&text, name, name_length);
        buffer_append_byte(&text, '=');
    }
    bool is_string = json_value_is(given, JSON_STRING);
    bool is_plain = !json_value_is(given, JSON_OBJECT) && !json_value_is(given, JSON_ARRAY) &&
                    !json_value_is(given, JSON_NULL);
    if (!is_string) json_value_copy(given, &text);
    size_t before_sign = strcspn(json_value_text(given, &text), "=");
    bool is_valid = is_plain && strlen(text.data) == text.length && before_sign > 0 &&
                    (is_member ? before_sign == name_length : before_sign < text.length);
    if (list->length > 0) buffer_append_byte(list, ',');
    json_write_message(list, text.data, text.length);
    buffer_free(&text);
    return is_valid;
}

static bool pass_settings(api_call *call, operation *change) {
    buffer list = {};
    bool are_valid = true;
    for (json_value set = json_value_first(call->options); set.node; set = json_value_next(set)) {
        if (!json_value_is_named(set, "set")) continue;
        bool is_object = json_value_is(set, JSON_OBJECT);
        if (!is_object && !json_value_is(set, JSON_ARRAY)) {
            are_valid &= add_setting(set, false, &list);
        }
        for (json_value one = json_value_first(set); one.node != 0; one = json_value_next(one)) {
            are_valid &= add_setting(one, is_object, &list);
        }
    }
    buffer_printf(&change->members, ",\"set\":[%s]", buffer_text(&list));
    buffer_free(&list);
    return are_valid || REFUSE(&call->why, REFUSAL_USAGE,
                               "`set` takes \"NAME=VALUE\", a list of such, or an object");
}

static bool pass_script(api_call *call, operation *change) {
    json_value text = json_value_get(call->options, "text");
    if (json_value_is(text, JSON_STRING)) {
        json_value_copy_member(text, &change->members);
        return true;
    }
    return (text.node == 0 && json_value_get(call->options, "path").node != 0) ||
           REFUSE(&call->why, REFUSAL_USAGE,
                  "send the script as the body, or give its `path` or its `text` as a string");
}

bool api_load(api_call *call) {
    operation *change = operation_new(OPERATION_LOAD);
    buffer path = {};
    buffer directory = {};
    char *own_directory = get_current_dir_name();
    buffer_printf(&path, "%s.lua", call->name);
    if (own_directory != nullptr) buffer_append_text(&directory, own_directory);
    bool is_valid = pass_script(call, change) && pass_text(call, "path", &path, change) &&
                    pass_text(call, "directory", &directory, change) &&
                    (buffer_text(&directory)[0] == '/' ||
                     REFUSE(&call->why, REFUSAL_USAGE, "`directory` must be an absolute path")) &&
                    pass_settings(call, change) && pass_flag(call, "force", change);
    free(own_directory);
    buffer_free(&path);
    buffer_free(&directory);
    return submit(call, change, is_valid);
}

bool api_rollback(api_call *call) {
    operation *change = operation_new(OPERATION_ROLLBACK);
    return submit(call, change, pass_flag(call, "force", change));
}

bool api_pause(api_call *call) {
    return submit(call, operation_new(OPERATION_PAUSE), true);
}

bool api_resume(api_call *call) {
    return submit(call, operation_new(OPERATION_RESUME), true);
}

bool api_reset(api_call *call) {
    operation *change = operation_new(OPERATION_RESET);
    buffer to = {};
    buffer source = {};
    int64_t to_ms;
    call->why.kind = REFUSAL_USAGE;
    bool is_valid = pass_text(call, "to", &to, change) &&
                    reset_parse_target(buffer_text(&to), &to_ms, &call->why.cause) &&
                    pass_text(call, "source", &source, change) &&
                    pass_flag(call, "clear_state", change);
    buffer_free(&to);
    buffer_free(&source);
    return submit(call, change, is_valid);
}

bool api_remove(api_call *call) {
    operation *change = operation_new(OPERATION_REMOVE);
    return submit(call, change, api_flag(call, "purge", &change->purge));
}

bool api_replay(api_call *call) {
    operation *change = operation_new(OPERATION_REPLAY);
    return submit(call, change, pass_flag(call, "force", change));
}
