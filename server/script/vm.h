// A LuaJIT VM with neap's own modules in it. One thread uses a VM at a time.
#pragma once

#include <lua.h>

#include "base/error.h"

// Leaves the module `neap.main` at the bottom of the stack.
lua_State *vm_new(error *err);
void vm_free(lua_State *lua);
// Calls a function of `neap.main` with the `argument_count` values on top of the stack.
bool vm_call(lua_State *lua, const char *function, int argument_count, int result_count,
             error *err);
