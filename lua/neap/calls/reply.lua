-- Builds the Lua value of a client's reply (server/client/values.h).
local C = require "neap.c"
local exact = require "neap.exact"
local ffi = require "ffi"
local json = require "neap.json"
local value = require "neap.value"

local ITEM, ITEM_BYTES = ffi.typeof "const reply_item *", ffi.sizeof "reply_item" --[[@as integer]]
local END = {}

---@param data any
---@param at integer
---@return any value
---@return integer next
local function read(data, at)
  local item = ffi.cast(ITEM, data + at) --[[@as any]]
  local kind, length = item.type, item.length
  local text, after = data + at + ITEM_BYTES, at + ITEM_BYTES + length + -length % 8
  if kind == C.CLIENT_TEXT then return ffi.string(text, length), after end
  if kind == C.CLIENT_NUMBER then return item.number, after end
  if kind == C.CLIENT_END then return END, after end
  if kind == C.CLIENT_NULL then return nil, after end
  if kind == C.CLIENT_BOOLEAN then return item.number ~= 0, after end
  if kind == C.CLIENT_INTEGER then return exact.intern(ffi.string(text, length)), after end
  if kind == C.CLIENT_JSON then return json.decode(ffi.string(text, length)), after end
  local is_list, count = kind == C.CLIENT_LIST, 0
  local made = is_list and value.array() or {}
  while true do
    local member
    member, after = read(data, after)
    if rawequal(member, END) then return made, after end
    if is_list then
      count = count + 1
      made[count] = rawequal(member, nil) and value.null or member
    else
      made[member], after = read(data, after)
      if rawequal(made[member], value.null) then made[member] = nil end
    end
  end
end

---@param bytes any a C buffer
---@return any
return function(bytes)
  local reply = bytes.length > 0 and read(bytes.data, 0)
  if bytes.length == 0 or rawequal(reply, value.null) then return nil end
  return reply
end
