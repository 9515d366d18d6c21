-- Decoded JSON as Lua values. An object is a table that holds no string keys of its own, so that its
-- metatable sees each read and write and passes it to server/script/document.c. Other keys are kept
-- in the table itself, where `#`, ipairs and table.* find them. An array is a real Lua array.
--
-- Both carry hidden keys, which are not UTF-8 and so never a member's. They are spelled out in table
-- constructors, which then compile to the copy of a template.
local C = require "neap.c"
local exact = require "neap.exact"
local ffi = require "ffi"
local new_table = require "table.new"

local ffi_string, rawget, rawset, setmetatable, type = ffi.string, rawget, rawset, setmetatable, type

---A document as Lua holds it: item 0 is the C document, and the items from 1 are its slots.
---@alias neap.Document table<integer, any>

local lazy = { DOCUMENT = "\255document", OBJECT = "\255object", ARRAY = "\255array", CLASS = "\255class" }
local DOCUMENT, OBJECT = lazy.DOCUMENT, lazy.OBJECT

-- As locals, these are constants to the JIT, which keeps the trace of each read short.
local STRING, NUMBER, SLOT, AN_OBJECT, AN_ARRAY = C.FOUND_STRING, C.FOUND_NUMBER, C.FOUND_SLOT, C.FOUND_OBJECT,
  C.FOUND_ARRAY
local DIGITS, TRUE, NULL, NOTHING, STALE = C.FOUND_DIGITS, C.FOUND_TRUE, C.FOUND_NULL, C.FOUND_NOTHING, C.FOUND_STALE
local document_get, rawequal = C.document_get, rawequal

---@param name string
---@return userdata
local function sentinel(name)
  local made = newproxy(true)
  local behaviour = debug.getmetatable(made)
  behaviour.__tostring = function() return name end
  behaviour.__index = function() error(("attempt to index neap.%s"):format(name), 0) end
  behaviour.__metatable = false
  return made
end

local null = sentinel "null"
lazy.null, lazy.tombstone = null, sentinel "tombstone"

local Object = {}
lazy.Object = Object

function lazy.stale()
  error("this object belongs to an earlier event; keep a neap.copy(...) of it instead", 0)
end
local stale = lazy.stale

---@return neap.Document
function lazy.new_document()
  return { [0] = ffi.gc(C.document_new(), C.document_free) }
end

local unreported_bytes = 0

---Tells the collector of a new document's memory, or a loop that makes large ones would outrun it.
---@param document neap.Document
function lazy.account_for(document)
  unreported_bytes = unreported_bytes + C.document_charge(document[0])
  if unreported_bytes > 262144 then
    collectgarbage("step", math.floor(unreported_bytes / 1024))
    unreported_bytes = 0
  end
end

---@param document neap.Document
---@param handle number
---@return table
local function new_object(document, handle)
  return (setmetatable({ ["\255document"] = document, ["\255object"] = handle }, Object))
end
lazy.new_object = new_object

local next_item = ffi.new "double[1]"

---The value that the last call on the C document found. Results are in parentheses because the JIT
---allows only so many tail calls in one trace.
---@param document neap.Document
---@param state any the C document
---@param found integer
---@return any
local function read(document, state, found)
  if found == STRING then return (ffi_string(state.text, state.length)) end
  if found == NUMBER then return state.number end
  if found == AN_OBJECT then return (new_object(document, state.handle)) end
  if found == SLOT then return document[state.slot] end
  if found == NULL then return null end
  if found == NOTHING then return nil end
  if found == DIGITS then return (exact.intern(ffi_string(state.text, state.length))) end
  if found == STALE then stale() end
  if found ~= AN_ARRAY then return found == TRUE end
  local count, item = state.length, state.handle + 1
  local array = new_table(count, 2)
  array["\255document"], array["\255array"] = document, state.handle
  for i = 1, count do
    found = C.document_item(state, item, next_item)
    item = next_item[0]
    array[i] = read(document, state, found)
  end
  return array
end
lazy.read = read

---@param document neap.Document
---@param state any
---@param found integer
---@return any
local function read_member(document, state, found)
  local value = read(document, state, found)
  if found == AN_OBJECT or found == AN_ARRAY then document[state.slot] = value end
  return value
end

---A member as `pairs` gives it: a null one is `null`.
---@param object table
---@param key string
---@return any
local function member(object, key)
  local document = rawget(object, DOCUMENT)
  local state = document[0]
  return (read_member(document, state, document_get(state, rawget(object, OBJECT), key, #key)))
end
lazy.member = member

---@param object table
---@param key any
---@return any
function Object.__index(object, key)
  if type(key) ~= "string" then return nil end
  local value = member(object, key)
  if rawequal(value, null) then return nil end
  return value
end

---@param object table
---@param key any
---@param value any
function Object.__newindex(object, key, value)
  if type(key) ~= "string" then
    rawset(object, key, value)
    return
  end
  local document = rawget(object, DOCUMENT)
  if rawequal(value, nil) then
    if not C.document_remove(document[0], rawget(object, OBJECT), key, #key) then stale() end
  else
    local slot = C.document_set(document[0], rawget(object, OBJECT), key, #key)
    if slot == 0 then stale() end
    document[slot] = value
  end
end

---The member after `key`, in their order.
---@param object table
---@param key string?
---@return string? key
---@return any value
function lazy.next_member(object, key)
  local document = rawget(object, DOCUMENT)
  local state = document[0]
  local found = C.document_next(state, rawget(object, OBJECT), key, key and #key or 0)
  if found == NOTHING then return nil end
  if found == STALE then stale() end
  return ffi_string(state.key, state.key_length), read_member(document, state, found)
end

return lazy
