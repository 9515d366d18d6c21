#include "engine/program.h"

#include <lua.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "engine/registry.h"
#include "script/vm.h"

enum { MAX_SCRIPT_BYTES = 64 * 1024 * 1024 };

bool script_read(script *self, const char *path, error *err) {
    const char *slash = strrchr(path, '/');
    const char *file_name = slash != NULL ? slash + 1 : path;
    const char *dot = strrchr(file_name, '.');
    self->path = path;
    self->name = text_copy_length(file_name,
                                  dot > file_name ? (size_t)(dot - file_name) : strlen(file_name));
    FILE *file = fopen(path, "rbe");
    if (file == NULL) return error_system(err, "cannot read %s", path);
    buffer *text = &self->text;
    while (!feof(file) && !ferror(file) && text->length <= MAX_SCRIPT_BYTES) {
        char *room = buffer_reserve(text, BUFSIZ);
        text->length += fread(room, 1, BUFSIZ, file);
    }
    bool read = !ferror(file) || error_system(err, "cannot read %s", path);
    fclose(file);
    return read && (text->length <= MAX_SCRIPT_BYTES || error_set(err, "%s is over 64 MiB", path));
}

void script_free(script *self) {
    free(self->name);
    buffer_free(&self->text);
}

static void set_text(lua_State *lua, const char *key, const char *text) {
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, key);
}

static void set_flag(lua_State *lua, const char *key, bool flag) {
    lua_pushboolean(lua, flag);
    lua_setfield(lua, -2, key);
}

static void set_option_kinds(lua_State *lua, const char *key, const option_spec *specs,
                             option_role role) {
    buffer kinds = {0};
    lua_newtable(lua);
    for (const option_spec *spec = specs; spec->name != NULL; spec++) {
        if (!(spec->role & role)) continue;
        kinds.length = 0;
        for (size_t bit = 0; bit < OPTION_TYPE_COUNT; bit++) {
            if (spec->types & (1U << bit)) buffer_printf(&kinds, "%s|", OPTION_TYPE_NAMES[bit]);
        }
        set_text(lua, spec->name, buffer_text(&kinds));
    }
    lua_setfield(lua, -2, key);
    buffer_free(&kinds);
}

static void push_request(lua_State *lua, const script *source, stage *work) {
    lua_newtable(lua);
    set_text(lua, "path", source->path);
    lua_pushlstring(lua, source->text.data, source->text.length);
    lua_setfield(lua, -2, "text");
    lua_pushlightuserdata(lua, work);
    lua_setfield(lua, -2, "stage");
    uint64_t seed = 0;
    uv_random(NULL, NULL, &seed, sizeof seed, 0, NULL);
    lua_pushnumber(lua, (double)(seed >> 11));
    lua_setfield(lua, -2, "seed");
    lua_newtable(lua);
    for (size_t i = 0; i < source->setting_count; i++) {
        const char *setting = source->settings[i];
        size_t name_length = strcspn(setting, "=");
        lua_pushlstring(lua, setting, name_length);
        lua_pushstring(lua, setting + name_length + 1);
        lua_rawset(lua, -3);
    }
    lua_setfield(lua, -2, "parameters");
    lua_newtable(lua);
    for (int i = 0; CONNECTORS[i] != NULL; i++) {
        const connector_class *connector = CONNECTORS[i];
        lua_newtable(lua);
        set_text(lua, "kind", connector->kind);
        set_text(lua, "argument", connector->argument);
        if (connector->source) set_option_kinds(lua, "source", connector->options, FOR_SOURCE);
        if (connector->sink) set_option_kinds(lua, "sink", connector->options, FOR_SINK);
        set_flag(lua, "has_envelopes", connector->source && connector->source->has_envelopes);
        set_flag(lua, "has_times", connector->source && connector->source->has_times);
        set_flag(lua, "has_eids", connector->source && connector->source->has_eids);
        set_flag(lua, "wants_envelopes", connector->sink && connector->sink->wants_envelopes);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, "connectors");
}

program *program_load(const script *source, error *err) {
    program *self = memory_zeroed(1, sizeof *self);
    stage_init(&self->stage);
    self->lua = vm_new(err);
    if (self->lua != NULL) push_request(self->lua, source, &self->stage);
    if (self->lua != NULL && vm_call(self->lua, "load", 1, 1, err) &&
        plan_read(&self->plan, self->lua, err)) {
        return self;
    }
    program_free(self);
    return NULL;
}

bool program_run(program *self, task *work, int64_t source, error *err) {
    stage_begin(&self->stage, work);
    lua_pushinteger(self->lua, (lua_Integer)source);
    return vm_call(self->lua, "run", 1, 0, err) && stage_end(&self->stage, err);
}

void program_free(program *self) {
    if (self == NULL) return;
    vm_free(self->lua);
    stage_free(&self->stage);
    plan_free(&self->plan);
    free(self);
}
