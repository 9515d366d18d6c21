#include "script/lua_view.h"

#include <lauxlib.h>
#include <lua.h>

// Its items have the tags below, then come a 64-bit integer and the keys of `named`.
static const char SAMPLE[] =
    "local named = setmetatable({}, {}) for i = 1, 20 do named['k' .. i] = i + 0.5 end "
    "local sample = { false, true, 'text', function() end, named, -7, 5LL } "
    "for i = 1, 20 do sample[7 + i] = 'k' .. i end return sample, named, getmetatable(named)";
static const lua_tag TAGS[] = {TAG_NIL,      TAG_FALSE, TAG_TRUE,   TAG_STRING,
                               TAG_FUNCTION, TAG_TABLE, TAG_NUMBER, TAG_CDATA};

static bool agrees(const lua_table *sample, const lua_table *named, const void *metatable) {
    if (sizeof(void *) != 8 || named->metatable != metatable || named->entry_mask != 31)
        return false;
    if (sample->item_count < 28 || sample->item_count > 64) return false;
    for (uint32_t i = 0; i < sizeof TAGS / sizeof *TAGS; i++) {
        if (tag_of(table_item(sample, i)) != TAGS[i]) return false;
    }
    const lua_string *text = object_of(table_item(sample, 3));
    const lua_cdata *integer = object_of(table_item(sample, 7));
    if (text->length != 4 || memcmp(text->text, "text", 4) != 0) return false;
    if (memcmp(integer->contents, &(int64_t){5}, sizeof(int64_t)) != 0) return false;
    for (uint32_t i = 1; i <= 20; i++) {
        if (number_of(table_member(named, table_item(sample, 7 + i))) != i + 0.5) return false;
    }
    return object_of(table_item(sample, 5)) == named && number_of(table_item(sample, 6)) == -7;
}

bool lua_view_check(lua_State *lua, error *err) {
    int top = lua_gettop(lua);
    bool known = luaL_dostring(lua, SAMPLE) == 0 &&
                 agrees(lua_topointer(lua, -3), lua_topointer(lua, -2), lua_topointer(lua, -1));
    lua_settop(lua, top);
    return known || error_set(err,
                              "this LuaJIT lays out its values in a way that neap does not "
                              "know; it needs LuaJIT 2.1 of 2021 or later, in 64-bit mode");
}
