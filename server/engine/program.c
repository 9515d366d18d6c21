#include "engine/program.h"

#include <lua.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "engine/registry.h"
#include "script/vm.h"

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
    buffer kinds = {};
    lua_newtable(lua);
    for (const option_spec *spec = specs; spec->name != nullptr; spec++) {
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

static void set_notes(lua_State *lua, const char *key, const notes *texts) {
    note entry;
    lua_newtable(lua);
    for (size_t cursor = 0; notes_next(texts, &cursor, &entry);) {
        lua_pushlstring(lua, entry.value, entry.length);
        lua_setfield(lua, -2, entry.key);
    }
    lua_setfield(lua, -2, key);
}

static void push_request(lua_State *lua, const script *source, stage *work) {
    lua_newtable(lua);
    set_text(lua, "path", source->version.path);
    set_text(lua, "directory", source->version.directory);
    lua_pushlstring(lua, source->version.text.data, source->version.text.length);
    lua_setfield(lua, -2, "text");
    lua_pushlightuserdata(lua, work);
    lua_setfield(lua, -2, "stage");
    uint64_t seed = 0;
    uv_random(nullptr, nullptr, &seed, sizeof seed, 0, nullptr);
    lua_pushnumber(lua, (double)(seed >> 11));
    lua_setfield(lua, -2, "seed");
    set_notes(lua, "parameters", &source->version.parameters);
    if (source->has_modules) set_notes(lua, "modules", &source->version.modules);
    lua_pushboolean(lua, source->is_served);
    lua_setfield(lua, -2, "is_served");
    lua_newtable(lua);
    for (int i = 0; CONNECTORS[i] != nullptr; i++) {
        const connector_class *connector = CONNECTORS[i];
        lua_newtable(lua);
        set_text(lua, "kind", connector->kind);
        set_text(lua, "argument", connector->argument);
        if (connector->source) set_option_kinds(lua, "source", connector->options, FOR_SOURCE);
        if (connector->sink) set_option_kinds(lua, "sink", connector->options, FOR_SINK);
        set_flag(lua, "runs_functions", connector->take_script != nullptr);
        set_flag(lua, "is_step", connector->is_step);
        if (connector->client) set_option_kinds(lua, "client", connector->options, FOR_CLIENT);
        set_flag(lua, "has_envelopes", connector->source && connector->source->has_envelopes);
        set_flag(lua, "has_times", connector->source && connector->source->has_times);
        set_flag(lua, "has_eids", connector->source && connector->source->has_eids);
        set_flag(lua, "wants_envelopes", connector->sink && connector->sink->wants_envelopes);
        set_flag(lua, "needs_keys", connector->sink && connector->sink->needs_keys);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setfield(lua, -2, "connectors");
}

// Leaves the plan on the stack.
static bool start_vm(program *self, error *err) {
    self->lua = vm_new(&self->script->pool, err);
    if (self->lua == nullptr) return false;
    guard *watcher = vm_guard(self->lua);
    push_request(self->lua, self->script, &self->stage);
    if (!vm_call(self->lua, "load", 1, 1, err)) {
        if (watcher->cause == OVERRUN_NONE) return false;
        return error_wrap(err, "%s: its top level was stopped", self->script->version.path);
    }
    watcher->progress = &self->stage.progress;
    watcher->step = &self->stage.step;
    return true;
}

static void keep_modules(lua_State *lua, script *source) {
    lua_getfield(lua, -1, "modules");
    for (lua_pushnil(lua); lua_next(lua, -2) != 0; lua_pop(lua, 1)) {
        size_t length;
        const char *text = lua_tolstring(lua, -1, &length);
        notes_set(&source->version.modules, lua_tostring(lua, -2), text, length);
    }
    lua_pop(lua, 1);
    source->has_modules = true;
}

program *program_load(script *source, error *err) {
    program *self = memory_apart(1, sizeof *self);
    self->script = source;
    stage_init(&self->stage);
    if (start_vm(self, err)) {
        if (!source->has_modules) keep_modules(self->lua, source);
        if (plan_read(&self->plan, self->lua, err)) return self;
    }
    program_free(self);
    return nullptr;
}

bool program_renew(program *self, error *err) {
    vm_free(self->lua);
    log_mute(true);
    bool started = start_vm(self, err);
    log_mute(false);
    if (!started) return false;
    lua_getfield(self->lua, -1, "graph");
    bool is_same = strcmp(lua_tostring(self->lua, -1), self->plan.graph) == 0;
    lua_pop(self->lua, 2);
    return is_same || error_set(err, "the script built another graph when it was loaded again");
}

// The steps that have overrun in one unit, as lua/neap/doom.lua takes them.
typedef struct doom {
    error cause;
    int32_t steps[16];
    size_t count;
    bool is_whole;
} doom;

static void push_doom(lua_State *lua, const doom *verdict) {
    lua_newtable(lua);
    set_text(lua, "message", verdict->cause.message);
    lua_newtable(lua);
    for (size_t i = 0; i < verdict->count; i++) {
        lua_pushboolean(lua, true);
        lua_rawseti(lua, -2, verdict->steps[i]);
    }
    lua_setfield(lua, -2, "steps");
    if (!verdict->is_whole) return;
    lua_pushinteger(lua, verdict->steps[verdict->count - 1]);
    lua_setfield(lua, -2, "whole");
}

// Returns false if nothing is left to try.
static bool judge(stage *stopped, doom *verdict, const error *cause) {
    if (!stopped->is_retrying) *verdict = (doom){};
    if (verdict->is_whole) return false;
    verdict->cause = *cause;
    for (size_t i = 0; i < verdict->count; i++)
        verdict->is_whole |= verdict->steps[i] == stopped->step;
    verdict->steps[verdict->count++] = stopped->step;
    verdict->is_whole |= verdict->count == COUNT_OF(verdict->steps);
    stopped->is_retrying = stage_recover(stopped);
    return true;
}

bool program_run(program *self, task *work, int64_t source, error *err) {
    doom verdict = {};
    stage_begin(&self->stage, work);
    lua_pushinteger(self->lua, (lua_Integer)source);
    for (int count = 1; !vm_call(self->lua, "run", count, 0, err);
         count = 1 + self->stage.is_retrying) {
        if (vm_guard(self->lua)->cause == OVERRUN_NONE || !judge(&self->stage, &verdict, err))
            return false;
        log_printf(LOG_WARN, "a step was stopped, and its worker loads the script again: %s",
                   err->message);
        if (!program_renew(self, err)) return false;
        lua_pushinteger(self->lua, (lua_Integer)source);
        if (self->stage.is_retrying) push_doom(self->lua, &verdict);
    }
    return stage_end(&self->stage, err);
}

// The function returns whether it accepts, and may add a reason.
static ruling ask(program *self, const char *function, int argument_count, error *err) {
    if (!vm_call(self->lua, function, argument_count, 2, err)) {
        bool is_usable = vm_guard(self->lua)->cause == OVERRUN_NONE || program_renew(self, err);
        return is_usable ? RULING_FAILED : RULING_BROKEN;
    }
    bool accepts = lua_toboolean(self->lua, -2);
    if (lua_isstring(self->lua, -1)) error_set(err, "%s", lua_tostring(self->lua, -1));
    lua_pop(self->lua, 2);
    return accepts ? RULING_ACCEPTED : RULING_REFUSED;
}

ruling program_verify(program *self, int64_t source, const char *text, size_t length,
                      const notes *table, error *err) {
    // Lua copies them, so that running out of memory there is an error that can be caught.
    lua_pushinteger(self->lua, (lua_Integer)source);
    lua_pushlightuserdata(self->lua, (void *)text);
    lua_pushinteger(self->lua, (lua_Integer)length);
    lua_pushlightuserdata(self->lua, (void *)table);
    return ask(self, "verify", 4, err);
}

ruling program_try_records(program *self, int64_t source, const batch *trial, size_t *index,
                           error *err) {
    task stand_in = {.input = trial, .count = (uint32_t)trial->count};
    task *work = self->stage.task;
    self->stage.task = &stand_in;
    lua_pushinteger(self->lua, (lua_Integer)source);
    ruling result = ask(self, "try_records", 1, err);
    *index = stand_in.next;
    self->stage.task = work;
    return result;
}

void program_free(program *self) {
    if (self == nullptr) return;
    vm_free(self->lua);
    stage_free(&self->stage);
    plan_free(&self->plan);
    free(self);
}
