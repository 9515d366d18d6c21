#include "script/vm.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

#include "base/memory.h"
#include "script/embedded.h"
#include "script/lua_view.h"

#ifdef NEAP_SANITIZED
#define mi_heap_malloc(heap, size) malloc(size)
#define mi_heap_realloc(heap, block, size) realloc(block, size)
#define mi_free free
#else
#include <mimalloc.h>

// Lua's short-lived objects get pages of their own. Among the state's rows, they would be spread
// over all of memory and miss the cache.
static mi_heap_t *thread_heap(void) {
    static thread_local mi_heap_t *heap;
    if (heap == nullptr) heap = mi_heap_new();
    return heap;
}
#endif

static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    guard_account(context, (int64_t)size - (int64_t)old_size);
    if (size == 0) {
        mi_free(block);
        return nullptr;
    }
    return block == nullptr ? mi_heap_malloc(thread_heap(), size)
                            : mi_heap_realloc(thread_heap(), block, size);
}

static int load_embedded(lua_State *lua) {
    const embedded_module *module = lua_touserdata(lua, lua_upvalueindex(1));
    if (luaL_loadbuffer(lua, module->bytecode, module->length, module->name) != 0)
        return lua_error(lua);
    lua_call(lua, 0, 1);
    return 1;
}

static int address_of(lua_State *lua) {
    lua_pushlightuserdata(lua, (void *)lua_topointer(lua, 1));
    return 1;
}

static int start(lua_State *lua) {
    luaL_openlibs(lua);
    lua_getglobal(lua, "package");
    lua_pushliteral(lua, "");
    lua_setfield(lua, -2, "path");
    lua_pushliteral(lua, "");
    lua_setfield(lua, -2, "cpath");
    lua_getfield(lua, -1, "preload");
    for (const embedded_module *module = EMBEDDED_MODULES; module->name != nullptr; module++) {
        lua_pushlightuserdata(lua, (void *)module);
        lua_pushcclosure(lua, load_embedded, 1);
        lua_setfield(lua, -2, module->name);
    }
    lua_getfield(lua, -2, "loaded");
    lua_newtable(lua);
    lua_pushcfunction(lua, address_of);
    lua_setfield(lua, -2, "address_of");
    lua_setfield(lua, -2, "neap.host");
    return 0;
}

static bool protected_call(lua_State *lua, int argument_count, int result_count, error *err) {
    if (lua_pcall(lua, argument_count, result_count, 0) == 0) return true;
    const char *message = lua_tostring(lua, -1);
    error_set(err, "%s", message != nullptr ? message : "an error with no message");
    lua_pop(lua, 1);
    return false;
}

guard *vm_guard(lua_State *lua) {
    void *context;
    lua_getallocf(lua, &context);
    return context;
}

lua_State *vm_new(guard_pool *pool, error *err) {
    guard *watcher = memory_apart(1, sizeof *watcher);
    guard_init(watcher, pool);
    lua_State *lua = lua_newstate(allocate, watcher);
    if (lua == nullptr) {
        guard_free(watcher);
        free(watcher);
        error_set(err, "cannot start LuaJIT; it must be built with 64-bit references (GC64)");
        return nullptr;
    }
    lua_pushcfunction(lua, start);
    if (protected_call(lua, 0, 0, err) && lua_view_check(lua, err)) {
        lua_getglobal(lua, "require");
        lua_pushliteral(lua, "neap.main");
        if (protected_call(lua, 1, 1, err)) return lua;
    }
    vm_free(lua);
    return nullptr;
}

void vm_free(lua_State *lua) {
    if (lua == nullptr) return;
    guard *watcher = vm_guard(lua);
    lua_close(lua);
    guard_free(watcher);
    free(watcher);
}

bool vm_call(lua_State *lua, const char *function, int argument_count, int result_count,
             error *err) {
    lua_getfield(lua, 1, function);
    lua_insert(lua, -argument_count - 1);
    guard *watcher = vm_guard(lua);
    if (sigsetjmp(watcher->exit, 0) != 0) return guard_explain(watcher, err);
    guard_enter(watcher);
    bool called = protected_call(lua, argument_count, result_count, err);
    guard_leave();
    return called;
}
