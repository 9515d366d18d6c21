// Reads Lua values in place. A call through the classic C API ends a compiled trace and costs about
// five times as much for each member, so encoders are reached through the FFI and look at tables
// directly. This is the only file that knows LuaJIT's layout (lj_obj.h of 2.1, 64-bit references),
// and lua_view_check compares it with the public API whenever a VM starts.
//
// Nothing here writes. What it returns is valid until Lua next runs, on the VM's own thread.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

typedef uint64_t lua_value;

typedef enum lua_tag {
    TAG_NIL = 0,
    TAG_FALSE = 1,
    TAG_TRUE = 2,
    TAG_STRING = 4,
    TAG_FUNCTION = 8,
    TAG_CDATA = 10,
    TAG_TABLE = 11,
    TAG_NUMBER = 13,
} lua_tag;

typedef struct lua_string {
    uint8_t header[12];
    uint32_t id;
    uint32_t hash;
    uint32_t length;
    char text[];
} lua_string;

typedef struct lua_entry {
    lua_value value; // nil if the entry is unused
    lua_value key;
    const struct lua_entry *next;
} lua_entry;

typedef struct lua_table {
    uint8_t header[16];
    const lua_value *items; // for the keys 0 to item_count - 1; others are in `entries`
    const void *collector_list;
    const struct lua_table *metatable;
    const lua_entry *entries;
    uint32_t item_count;
    uint32_t entry_mask;
} lua_table;

typedef struct lua_cdata {
    uint8_t header[10];
    uint16_t type;
    alignas(8) char contents[];
} lua_cdata;

static const lua_value LUA_NIL_VALUE = UINT64_MAX;
enum { TAG_SHIFT = 47 };

static inline uint32_t raw_tag(lua_value value) {
    return ~(uint32_t)((int64_t)value >> TAG_SHIFT);
}

static inline lua_tag tag_of(lua_value value) {
    return raw_tag(value) < TAG_NUMBER ? (lua_tag)raw_tag(value) : TAG_NUMBER;
}

static inline const void *object_of(lua_value value) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a value is a tag above an address
    return (const void *)(uintptr_t)(value & (((uint64_t)1 << TAG_SHIFT) - 1));
}

static inline lua_value value_of_string(const lua_string *string) {
    return ~(uint64_t)TAG_STRING << TAG_SHIFT | (uintptr_t)string;
}

static inline lua_value value_of_number(double number) {
    lua_value value;
    memcpy(&value, &number, sizeof value);
    return value;
}

static inline double number_of(lua_value value) {
    if (raw_tag(value) == TAG_NUMBER) return (int32_t)value; // arm64 keeps integers apart
    double number;
    memcpy(&number, &value, sizeof number);
    return number;
}

// `key` must be a string.
static inline lua_value table_member(const lua_table *table, lua_value key) {
    const lua_string *name = object_of(key);
    const lua_entry *entry = &table->entries[name->id & table->entry_mask];
    while (entry != nullptr && entry->key != key) entry = entry->next;
    return entry != nullptr ? entry->value : LUA_NIL_VALUE;
}

// Slow unless the index is in `items`, as it is in a list that was filled in order.
static inline lua_value table_item(const lua_table *table, uint32_t index) {
    if (index < table->item_count) return table->items[index];
    for (uint32_t i = 0; i <= table->entry_mask; i++) {
        const lua_entry *entry = &table->entries[i];
        if (tag_of(entry->key) == TAG_NUMBER && number_of(entry->key) == index) return entry->value;
    }
    return LUA_NIL_VALUE;
}

struct lua_State;
bool lua_view_check(struct lua_State *lua, error *err);
