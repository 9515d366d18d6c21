-- Lua's table primitives, in versions for which a decoded object is a table like any other.
local lazy = require "neap.lazy"

local getmetatable, rawget, setmetatable, type = getmetatable, rawget, setmetatable, type
local DOCUMENT, OBJECT, ARRAY, CLASS = lazy.DOCUMENT, lazy.OBJECT, lazy.ARRAY, lazy.CLASS
local Object, next_member, step = lazy.Object, lazy.next_member, require("neap.iterate").step

local value = { null = lazy.null, tombstone = lazy.tombstone, copy = require("neap.copy").lasting }

---@param v any
---@return boolean
local function is_decoded(v)
  return type(v) == "table" and rawget(v, OBJECT) ~= nil
end
value.is_decoded = is_decoded

---@param t table
---@param key any
---@return any key
---@return any value
local function next_visible(t, key)
  local found, item = step(t, key)
  while rawequal(found, DOCUMENT) or rawequal(found, OBJECT) or rawequal(found, ARRAY) do
    found, item = step(t, found)
  end
  if rawequal(found, nil) then return nil end
  return found, item
end

---@param object table
---@param key any
---@return any key
---@return any value
local function next_decoded(object, key)
  if type(key) ~= "string" and type(key) ~= "nil" then return next_visible(object, key) end
  local found, item = next_member(object, key)
  if found then return found, item end
  return next_visible(object, nil)
end

---@param t any
---@return function
local function iterator_for(t)
  if type(t) ~= "table" or rawget(t, DOCUMENT) == nil then return step end
  return rawget(t, OBJECT) and next_decoded or next_visible
end

---@param t table
---@param key any
---@return any key
---@return any value
function value.next(t, key)
  return iterator_for(t)(t, key)
end

---@param t table
---@return function
---@return table
---@return nil
function value.pairs(t)
  if type(t) ~= "table" then error(("bad argument #1 to 'pairs' (table expected, got %s)"):format(type(t)), 0) end
  return iterator_for(t), t, nil
end

---@param t table
---@param key any
---@return any
function value.rawget(t, key)
  if type(key) == "string" and is_decoded(t) then return Object.__index(t, key) end
  return rawget(t, key)
end

---@param t table
---@param key any
---@param item any
---@return table
function value.rawset(t, key, item)
  if not is_decoded(t) then return rawset(t, key, item) end
  Object.__newindex(t, key, item)
  return t
end

---@param object table
---@param key any
---@return any
local function index_with_class(object, key)
  local item = Object.__index(object, key)
  if not rawequal(item, nil) then return item end
  local fallback = rawget(getmetatable(object)[CLASS], "__index")
  if type(fallback) == "function" then return (fallback(object, key)) end
  return fallback and fallback[key]
end

---@param object table
---@param key any
---@param item any
local function assign_with_class(object, key, item)
  local handler = rawget(getmetatable(object)[CLASS], "__newindex")
  if handler == nil or not rawequal(Object.__index(object, key), nil) then
    Object.__newindex(object, key, item)
  elseif type(handler) == "function" then
    handler(object, key, item)
  else
    handler[key] = item
  end
end

local OPERATORS = {
  "__add", "__sub", "__mul", "__div", "__mod", "__pow", "__unm", "__concat", "__eq", "__lt", "__le", "__call",
  "__tostring",
}

-- Weak both ways: a blend holds its class, and is itself held by the objects that use it.
---@type table<table, table>
local blends = setmetatable({}, { __mode = "kv" })

---The metatable for a decoded object that a script has given a class.
---@param class table
---@return table
local function blend(class)
  local blended = blends[class]
  if blended then return blended end
  blended = { [CLASS] = class, __index = index_with_class, __newindex = assign_with_class }
  for _, name in ipairs(OPERATORS) do blended[name] = rawget(class, name) end
  blends[class] = blended
  return blended
end

---@param v any
---@return any
function value.getmetatable(v)
  if type(v) == "cdata" then return nil end
  if not is_decoded(v) then return getmetatable(v) end
  local class = getmetatable(v)[CLASS]
  if class and rawget(class, "__metatable") ~= nil then return class.__metatable end
  return class
end

---@param t table
---@param class table?
---@return table
function value.setmetatable(t, class)
  if not is_decoded(t) or (class ~= nil and type(class) ~= "table") then return setmetatable(t, class) end
  local present = getmetatable(t)[CLASS]
  if present and rawget(present, "__metatable") ~= nil then error("cannot change a protected metatable", 0) end
  return setmetatable(t, class and blend(class) or Object)
end

---Marks a list as an array, so that it is written as one even when it is empty.
---@param list table?
---@return table
function value.array(list)
  if list == nil then return { ["\255document"] = true } end
  if type(list) ~= "table" or is_decoded(list) then error("neap.array takes a list, or nothing", 0) end
  if rawget(list, DOCUMENT) == nil then rawset(list, DOCUMENT, true) end
  return list
end

---@param v any
---@return boolean
function value.is_array(v)
  if type(v) ~= "table" or is_decoded(v) then return false end
  return rawget(v, DOCUMENT) ~= nil or not rawequal(rawget(v, 1), nil)
end

---Whether a member is null, as opposed to absent; with no key, whether the value itself is.
---@param t any
---@param key any
---@return boolean
function value.is_null(t, key)
  if rawequal(key, nil) then return rawequal(t, lazy.null) end
  if type(t) ~= "table" then return false end
  if type(key) == "string" and is_decoded(t) then return rawequal(lazy.member(t, key), lazy.null) end
  return rawequal(t[key], lazy.null)
end

return value
