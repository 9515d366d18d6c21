// A LuaJIT VM with neap's own modules in it. One thread uses a VM at a time.
#pragma once

#include <lua.h>

#include "base/error.h"
#include "script/guard_parts.h"

// Leaves the module `neap.main` at the bottom of the stack. `pool` may be NULL.
lua_State *vm_new(guard_pool *pool, error *err);
guard *vm_guard(lua_State *lua);
void vm_free(lua_State *lua);
// Calls a function of `neap.main` with the `argument_count` values on top of the stack. If it
// fails and the guard has a `cause`, the VM can only be freed.
bool vm_call(lua_State *lua, const char *function, int argument_count, int result_count,
             error *err);
