-- Keys are strings. This makes one from what a script's function returns.
local exact = require "neap.exact"
local json = require "neap.json"
local value = require "neap.value"

local keys = {}

local MAX_KEY_BYTES = 65536

---A decoded list would be written as it was spelled, and one key must have one text.
---@param item any
---@return any
local function respelled(item)
  if not value.is_array(item) then return item end
  local list = value.array()
  for i = 1, table.maxn(item) do list[i] = respelled(item[i]) end
  return list
end

---@param key any
---@return string
local function text_of_other(key)
  if rawequal(key, nil) or rawequal(key, value.null) then error("the key is nil", 0) end
  if rawequal(key, value.tombstone) then error("a tombstone cannot be a key", 0) end
  if exact.is(key) then return exact.to_text(key) end
  return json.encode(respelled(key))
end

---@param key any
---@return string
function keys.text(key)
  if type(key) == "number" and key % 1 == 0 and key > -1e14 and key < 1e14 then
    return key == 0 and "0" or tostring(key)
  end
  local text = type(key) == "string" and key or text_of_other(key)
  if #text > MAX_KEY_BYTES then error(("the key has %d bytes; the limit is %d"):format(#text, MAX_KEY_BYTES), 0) end
  return text
end

return keys
