// Reads the plan that lua/neap/main.lua returns.
#include "engine/plan.h"

#include <lua.h>
#include <stdlib.h>

#include "base/memory.h"
#include "engine/registry.h"
#include "script/guard_parts.h"

enum { DEFAULT_CHECKPOINT_MS = 1000, DEFAULT_MAX_FAILURES = 1000, DEFAULT_IDLE_MS = 30000 };

const char *const OPTION_TYPE_NAMES[OPTION_TYPE_COUNT] = {"text", "text_list", "boolean",  "count",
                                                          "size", "duration",  "function", "table"};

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

static bool get_flag(lua_State *lua, const char *key) {
    lua_getfield(lua, -1, key);
    bool flag = lua_toboolean(lua, -1);
    lua_pop(lua, 1);
    return flag;
}

static char *copy_if_given(lua_State *lua, const char *key) {
    return get_flag(lua, key) ? text_copy(get_text(lua, key)) : nullptr;
}

// A set of numbers from 0 to `size` less one, as a flag for each. NULL if it is absent.
static bool *get_set(lua_State *lua, const char *key, size_t size) {
    lua_getfield(lua, -1, key);
    bool *flags = lua_istable(lua, -1) ? memory_zeroed(size, sizeof(bool)) : nullptr;
    for (size_t i = 0; flags != nullptr && i < size; i++) {
        lua_rawgeti(lua, -1, (int)i);
        flags[i] = lua_toboolean(lua, -1);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    return flags;
}

option_type option_type_named(const char *name) {
    size_t bit = 0;
    while (strcmp(OPTION_TYPE_NAMES[bit], name) != 0) bit++;
    return (option_type)(1U << bit);
}

static void read_option(lua_State *lua, options *out) {
    const char *name = get_text(lua, "name");
    option_type type = option_type_named(get_text(lua, "type"));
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

static void read_endpoint(lua_State *lua, endpoint *out, size_t peer_count) {
    const connector_class *const *connector = CONNECTORS;
    while (strcmp((*connector)->kind, get_text(lua, "kind")) != 0) connector++;
    out->connector = *connector;
    out->name = text_copy(get_text(lua, "name"));
    out->place = text_copy(get_text(lua, "place"));
    out->format = format_named(get_text(lua, "format"));
    out->idle_ms = (int64_t)get_number(lua, "idle", DEFAULT_IDLE_MS);
    out->awaits = get_set(lua, "awaits", peer_count);
    out->table = copy_if_given(lua, "table");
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
        read_endpoint(lua, &endpoints[i], *count);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    return endpoints;
}

static void read_timeline(lua_State *lua, const plan *whole, timeline_plan *out) {
    bool *sources = get_set(lua, "sources", whole->source_count);
    int64_t *idle_ms = memory_zeroed(whole->source_count, sizeof *idle_ms);
    for (size_t i = 0; i < whole->source_count; i++) {
        idle_ms[i] = sources != nullptr && sources[i] ? whole->sources[i].idle_ms : -1;
    }
    free(sources);
    *out = (timeline_plan){
        .stamps = get_set(lua, "stamps", whole->node_count + 1),
        .idle_ms = idle_ms,
        .grace_ms = (int64_t)get_number(lua, "grace", 0),
        .delay_ms = (int64_t)get_number(lua, "delay", 0),
        .fires_at = (input_end)get_number(lua, "fires_at", INPUT_GOES_ON),
        .closes_for_good = get_flag(lua, "closes_for_good"),
    };
}

static void read_keyspaces(lua_State *lua, plan *out) {
    out->keyspace_count = (size_t)push_list(lua, "keyspaces");
    out->keyspaces = memory_zeroed(out->keyspace_count, sizeof(keyspace_plan));
    for (size_t i = 0; i < out->keyspace_count; i++) {
        lua_rawgeti(lua, -1, (int)i + 1);
        out->keyspaces[i] = (keyspace_plan){
            .name = text_copy(get_text(lua, "name")),
            .kind = text_copy(get_text(lua, "kind")),
            .place = text_copy(get_text(lua, "place")),
            .cached_in = copy_if_given(lua, "cached_in"),
            .version = (int64_t)get_number(lua, "version", 1),
            .copy_of = (int64_t)get_number(lua, "copy_of", -1),
            .can_migrate = get_flag(lua, "migrate"),
            .queryable = get_flag(lua, "queryable"),
            .resident = get_flag(lua, "resident"),
            .keeps_lineage = get_flag(lua, "keeps_lineage"),
            .timed = get_flag(lua, "timed"),
            .level = (uint32_t)get_number(lua, "level", 0),
        };
        read_timeline(lua, out, &out->keyspaces[i].time);
        out->has_timers |= out->keyspaces[i].timed;
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
}

static void read_entrances(lua_State *lua, plan *out) {
    out->entrance_count = (size_t)push_list(lua, "entrances");
    out->entrances = memory_zeroed(out->entrance_count, sizeof(entrance));
    for (size_t i = 0; i < out->entrance_count; i++) {
        lua_rawgeti(lua, -1, (int)i + 1);
        out->entrances[i] = (entrance){
            .place = text_copy(get_text(lua, "place")),
            .branch = text_copy(get_text(lua, "branch")),
            .table = copy_if_given(lua, "table"),
            .has_twins = get_flag(lua, "has_twins"),
            .entry = (int32_t)get_number(lua, "entry", 0),
            .level = (uint32_t)get_number(lua, "level", 0),
        };
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
}

static void read_steps(lua_State *lua, plan *out) {
    size_t size = out->node_count + 1;
    out->step_count = (size_t)push_list(lua, "steps");
    out->steps = memory_zeroed(out->step_count, sizeof(step_plan));
    for (size_t i = 0; i < out->step_count; i++) {
        lua_rawgeti(lua, -1, (int)i + 1);
        out->steps[i] = (step_plan){text_copy(get_text(lua, "name")),
                                    text_copy(get_text(lua, "kind")), get_set(lua, "feeders", size),
                                    get_set(lua, "emitters", size), get_set(lua, "members", size)};
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
}

static void read_plan(lua_State *lua, plan *out) {
    double workers = get_number(lua, "workers", 0);
    double max_failures = get_number(lua, "max_failures", DEFAULT_MAX_FAILURES);
    out->sources = read_endpoints(lua, "sources", &out->source_count);
    out->sinks = read_endpoints(lua, "sinks", &out->sink_count);
    out->holds_credential = get_flag(lua, "holds_credential");
    out->node_count = (size_t)get_number(lua, "node_count", 0);
    read_keyspaces(lua, out);
    read_entrances(lua, out);
    read_steps(lua, out);
    out->level_count = (size_t)get_number(lua, "level_count", 1);
    out->wave = (size_t)get_number(lua, "wave", 0);
    out->memory_bytes = (size_t)get_number(lua, "memory", DEFAULT_MEMORY_BYTES);
    out->workers = workers < MAX_WORKERS ? (unsigned)workers : MAX_WORKERS;
    out->max_failures = max_failures < UINT32_MAX ? (uint32_t)max_failures : UINT32_MAX;
    out->checkpoint_ms = (int64_t)get_number(lua, "checkpoint", DEFAULT_CHECKPOINT_MS);
    out->timeout_ms = (int64_t)get_number(lua, "timeout", DEFAULT_TIMEOUT_MS);
    out->graph = text_copy(get_text(lua, "graph"));
    out->loaded_path_count = (size_t)push_list(lua, "loaded_paths");
    out->loaded_paths = memory_zeroed(out->loaded_path_count, sizeof(char *));
    for (size_t i = 0; i < out->loaded_path_count; i++) {
        lua_rawgeti(lua, -1, (int)i + 1);
        out->loaded_paths[i] = text_copy(lua_tostring(lua, -1));
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    lua_pop(lua, 1);
}

// The options that the engine's encoder reads.
static bool check_encoding(const endpoint *sink, error *err) {
    const char *delimiter = option_text(&sink->options, "delimiter", ",");
    if (strlen(delimiter) != 1 || strchr("\"\r\n", *delimiter) != nullptr) {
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
            (connector->check != nullptr &&
             !connector->check(&one->options, role, one->format, err))) {
            return error_wrap(err, "%s: %s%s", one->place, connector->is_step ? ":" : "neap.",
                              connector->kind);
        }
    }
    return true;
}

bool plan_read(plan *self, lua_State *lua, error *err) {
    read_plan(lua, self);
    return check_endpoints(self->sources, self->source_count, FOR_SOURCE, err) &&
           check_endpoints(self->sinks, self->sink_count, FOR_SINK, err);
}

static void free_endpoints(endpoint *endpoints, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free(endpoints[i].name);
        free(endpoints[i].place);
        options_free(&endpoints[i].options);
        free(endpoints[i].awaits);
        free(endpoints[i].table);
        cells_free(&endpoints[i].columns);
    }
    free(endpoints);
}

void plan_free(plan *self) {
    for (keyspace_plan *one = self->keyspaces; one < self->keyspaces + self->keyspace_count;
         one++) {
        free(one->name);
        free(one->kind);
        free(one->place);
        free(one->cached_in);
        free((void *)one->time.stamps);
        free((void *)one->time.idle_ms);
    }
    for (step_plan *one = self->steps; one < self->steps + self->step_count; one++) {
        free(one->name);
        free(one->kind);
        free(one->feeders);
        free(one->emitters);
        free(one->members);
    }
    free(self->steps);
    free_endpoints(self->sources, self->source_count);
    free_endpoints(self->sinks, self->sink_count);
    free(self->keyspaces);
    for (entrance *one = self->entrances; one < self->entrances + self->entrance_count; one++) {
        free(one->place);
        free(one->branch);
        free(one->table);
    }
    free(self->entrances);
    free(self->graph);
    for (size_t i = 0; i < self->loaded_path_count; i++) free(self->loaded_paths[i]);
    free(self->loaded_paths);
}
