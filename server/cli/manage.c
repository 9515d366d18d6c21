// The commands that have a server change a pipeline.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "admin/serve.h"
#include "base/memory.h"
#include "cli/client.h"
#include "codec/json_text.h"
#include "engine/script.h"

static void print_state(json_value answer) {
    buffer line = {};
    json_value_text(json_value_get(answer, "name"), &line);
    buffer_append_text(&line, ": ");
    json_value_text(json_value_get(answer, "state"), &line);
    json_value version = json_value_get(answer, "version");
    if (version.node != 0) buffer_printf(&line, ", version %.0f", json_value_number(version));
    puts(buffer_text(&line));
    buffer_free(&line);
}

static void add_flag(buffer *members, const arguments *given, flag id, const char *name) {
    if (given->given & id) buffer_printf(members, ",\"%s\":true", name);
}

static bool add_text(buffer *members, const char *name, const char *text, error *err) {
    return text == nullptr || json_write_member(members, name, text) ||
           error_set(err, "the %s is not UTF-8 text", name);
}

static bool add_settings(buffer *members, const arguments *given, error *err) {
    buffer_append_text(members, ",\"set\":[");
    for (size_t i = 0; i < given->setting_count; i++) {
        if (i > 0) buffer_append_byte(members, ',');
        if (!json_write_string(members, given->settings[i], strlen(given->settings[i]))) {
            return error_set(err, "a value of --set is not UTF-8 text");
        }
    }
    buffer_append_byte(members, ']');
    return true;
}

bool describe_script(const arguments *given, const char *path, char **name, buffer *members,
                     error *err) {
    *name = given->name != nullptr ? text_copy(given->name) : script_name_of(path);
    if (!check_pipeline_name(*name, strlen(*name), err)) {
        if (given->name != nullptr) return false;
        return error_wrap(err, "rename the script, or use `neap load --name`");
    }
    char *directory = getcwd(nullptr, 0);
    bool described =
        (directory != nullptr || error_system(err, "cannot find the working directory")) &&
        add_text(members, "path", path, err) && add_text(members, "directory", directory, err) &&
        add_settings(members, given, err);
    add_flag(members, given, FLAG_FORCE, "force");
    free(directory);
    return described;
}

static exit_status change(const arguments *given, server_call *call, bool is_valid,
                          const error *err) {
    if (is_valid) return call_server(given, call, print_state);
    buffer_free(&call->members);
    return report(err, EXIT_USAGE);
}

exit_status command_load(const arguments *given) {
    error err;
    char *name;
    server_call call = {"PUT"};
    bool is_valid = describe_script(given, given->words[0], &name, &call.members, &err);
    call.name = name;
    exit_status status = change(given, &call, is_valid, &err);
    free(name);
    return status;
}

exit_status command_rollback(const arguments *given) {
    server_call call = {"POST", given->words[0], "/rollback"};
    add_flag(&call.members, given, FLAG_FORCE, "force");
    return call_server(given, &call, print_state);
}

exit_status command_pause(const arguments *given) {
    return call_server(given, &(server_call){"POST", given->words[0], "/pause"}, print_state);
}

exit_status command_resume(const arguments *given) {
    return call_server(given, &(server_call){"POST", given->words[0], "/resume"}, print_state);
}

exit_status command_remove(const arguments *given) {
    server_call call = {"DELETE", given->words[0]};
    add_flag(&call.members, given, FLAG_PURGE, "purge");
    return call_server(given, &call, print_state);
}

exit_status command_reset(const arguments *given) {
    error err;
    server_call call = {"POST", given->words[0], "/reset"};
    add_flag(&call.members, given, FLAG_CLEAR_STATE, "clear_state");
    bool is_valid = (given->to != nullptr || error_set(&err, "--to is missing")) &&
                    add_text(&call.members, "to", given->to, &err) &&
                    add_text(&call.members, "source", given->source, &err);
    return change(given, &call, is_valid, &err);
}
