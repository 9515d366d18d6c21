// Carries a request to lua/neap/main.lua, and its answer back.
#include "engine/plan.h"

#include <lua.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "engine/registry.h"
#include "script/vm.h"

enum {
    MAX_SCRIPT_BYTES = 64 * 1024 * 1024,
    DEFAULT_CHECKPOINT_MS = 1000,
    DEFAULT_MAX_FAILURES = 1000
};

// As lua/neap/options.lua names the kinds, in the order of option_type's bits.
static const char *const TYPE_NAMES[] = {"text", "text_list", "boolean",  "count",
                                         "size", "duration",  "function", "table"};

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

static void set_option_kinds(lua_State *lua, const char *key, const option_spec *specs,
                             option_role role) {
    buffer kinds = {0};
    lua_newtable(lua);
    for (const option_spec *spec = specs; spec->name != NULL; spec++) {
        if (!(spec->role & role)) continue;
        kinds.length = 0;
        for (size_t bit = 0; bit < COUNT_OF(TYPE_NAMES); bit++) {
            if (spec->types & (1U << bit)) buffer_printf(&kinds, "%s|", TYPE_NAMES[bit]);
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
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, "connectors");
}

// The table on top of the stack keeps the text alive.
static const char *get_text(lua_State *lua, const char *key) {
    lua_getfield(lua, -1, key);
    const char *text = lua_tostring(lua, -1);
    lua_pop(lua, 1);
    return text;
}

static double get_number(lua_State *lua, const char *key, double fallback) {
    lua_getfield(lua, -1, key);
    double number = lua_isnumber(lua, -1) ? lua_tonumber(lua, -1) : fallback;
    lua_pop(lua, 1);
    return number;
}

// Pushes the list, which may be absent, and returns its length.
static int push_list(lua_State *lua, const char *key) {
    lua_getfield(lua, -1, key);
    return (int)lua_objlen(lua, -1);
}

static void read_option(lua_State *lua, options *out) {
    const char *name = get_text(lua, "name");
    size_t bit = 0;
    while (strcmp(TYPE_NAMES[bit], get_text(lua, "type")) != 0) bit++;
    option_type type = (option_type)(1U << bit);
    lua_getfield(lua, -1, "value");
    if (lua_type(lua, -1) == LUA_TSTRING) {
        size_t length;
        const char *text = lua_tolstring(lua, -1, &length);
        options_add_text(out, name, type, text, length);
    } else {
        options_add_number(out, name, type,
                           type == OPTION_BOOLEAN ? lua_toboolean(lua, -1) : lua_tonumber(lua, -1));
    }
    lua_pop(lua, 1);
}

static void read_endpoint(lua_State *lua, endpoint *out) {
    const connector_class *const *connector = CONNECTORS;
    while (strcmp((*connector)->kind, get_text(lua, "kind")) != 0) connector++;
    out->connector = *connector;
    out->name = text_copy(get_text(lua, "name"));
    out->place = text_copy(get_text(lua, "place"));
    out->format = format_named(get_text(lua, "format"));
    for (int i = 1, count = push_list(lua, "options"); i <= count; i++) {
        lua_rawgeti(lua, -1, i);
        read_option(lua, &out->options);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    for (int i = 1, count = push_list(lua, "columns"); i <= count; i++) {
        size_t length;
        lua_rawgeti(lua, -1, i);
        const char *name = lua_tolstring(lua, -1, &length);
        cells_add(&out->columns, name, length);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
}

static endpoint *read_endpoints(lua_State *lua, const char *key, size_t *count) {
    *count = (size_t)push_list(lua, key);
    endpoint *endpoints = memory_zeroed(*count, sizeof *endpoints);
    for (size_t i = 0; i < *count; i++) {
        lua_rawgeti(lua, -1, (int)i + 1);
        read_endpoint(lua, &endpoints[i]);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    return endpoints;
}

static void read_plan(lua_State *lua, plan *out) {
    double workers = get_number(lua, "workers", 0);
    double max_failures = get_number(lua, "max_failures", DEFAULT_MAX_FAILURES);
    out->sources = read_endpoints(lua, "sources", &out->source_count);
    out->sinks = read_endpoints(lua, "sinks", &out->sink_count);
    out->workers = workers < MAX_WORKERS ? (unsigned)workers : MAX_WORKERS;
    out->max_failures = max_failures < UINT32_MAX ? (uint32_t)max_failures : UINT32_MAX;
    out->checkpoint_ms = (int64_t)get_number(lua, "checkpoint", DEFAULT_CHECKPOINT_MS);
    out->graph = text_copy(get_text(lua, "graph"));
    lua_pop(lua, 1);
}

// The options that the engine's encoder reads.
static bool check_encoding(const endpoint *sink, error *err) {
    const char *delimiter = option_text(&sink->options, "delimiter", ",");
    if (strlen(delimiter) != 1 || strchr("\"\r\n", *delimiter) != NULL) {
        return error_set(err, "`delimiter` must be one character, and no quote or line end");
    }
    for (size_t i = 0; i < sink->columns.count; i++) {
        size_t length;
        const char *name = cells_get(&sink->columns, i, &length);
        if (cells_find(&sink->columns, 0, name, length) == i) continue;
        return error_set(err, "`columns` has \"%.*s\" twice", (int)length, name);
    }
    return true;
}

static bool check_endpoints(const endpoint *endpoints, size_t count, option_role role, error *err) {
    for (const endpoint *one = endpoints; one < endpoints + count; one++) {
        const connector_class *connector = one->connector;
        if ((role == FOR_SINK && !check_encoding(one, err)) ||
            (connector->check != NULL &&
             !connector->check(&one->options, role, one->format, err))) {
            return error_wrap(err, "%s: neap.%s", one->place, connector->kind);
        }
    }
    return true;
}

program *program_load(const script *source, error *err) {
    program *self = memory_zeroed(1, sizeof *self);
    plan *asked = &self->plan;
    stage_init(&self->stage);
    self->lua = vm_new(err);
    if (self->lua != NULL) push_request(self->lua, source, &self->stage);
    if (self->lua != NULL && vm_call(self->lua, "load", 1, 1, err)) {
        read_plan(self->lua, asked);
        if (check_endpoints(asked->sources, asked->source_count, FOR_SOURCE, err) &&
            check_endpoints(asked->sinks, asked->sink_count, FOR_SINK, err)) {
            return self;
        }
    }
    program_free(self);
    return NULL;
}

bool program_run(program *self, size_t source, error *err) {
    lua_pushinteger(self->lua, (lua_Integer)source);
    return vm_call(self->lua, "run", 1, 0, err);
}

static void free_endpoints(endpoint *endpoints, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free(endpoints[i].name);
        free(endpoints[i].place);
        options_free(&endpoints[i].options);
        cells_free(&endpoints[i].columns);
    }
    free(endpoints);
}

void program_free(program *self) {
    if (self == NULL) return;
    vm_free(self->lua);
    stage_free(&self->stage);
    free_endpoints(self->plan.sources, self->plan.source_count);
    free_endpoints(self->plan.sinks, self->plan.sink_count);
    free(self->plan.graph);
    free(self);
}
