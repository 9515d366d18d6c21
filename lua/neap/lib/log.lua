-- neap.log: call it, or one of its levels, as you would `print`.
local C = require "neap.c"
local exact = require "neap.exact"
local json = require "neap.json"
local value = require "neap.value"

-- Limits for tables that JSON cannot hold, in which sharing can make a small table a huge text.
local DEEPEST = 20
local MOST_MEMBERS = 1000

---@param item any not a table
---@return string
local function scalar_text(item)
  if type(item) == "number" or exact.is(item) then return exact.to_text(item) end
  return item == value.null and "null" or tostring(item)
end

---Writes what JSON can hold as JSON, and the rest as Lua prints it.
---@param item any
---@param walk { open: table<table, boolean>, members_left: integer }
---@param depth integer
---@return string
local function sketch(item, walk, depth)
  if type(item) == "string" then
    local is_encoded, text = pcall(json.encode, item)
    return is_encoded and text or ('"%s"'):format(item)
  end
  if type(item) ~= "table" then return scalar_text(item) end
  if walk.open[item] then return "<cycle>" end
  if depth > DEEPEST then return "..." end
  walk.open[item] = true
  local members, is_list, is_cut = {}, value.is_array(item), false
  for key, member in value.pairs(item) do
    is_cut = walk.members_left == 0
    if is_cut then break end
    walk.members_left = walk.members_left - 1
    local is_next_item = is_list and key == #members + 1
    local label = is_next_item and "" or sketch(key, walk, depth + 1) .. ":"
    members[#members + 1] = label .. sketch(member, walk, depth + 1)
  end
  walk.open[item] = nil
  if not is_list then table.sort(members) end
  if is_cut then members[#members + 1] = "..." end
  return (is_list and "[%s]" or "{%s}"):format(table.concat(members, ","))
end

---@param item any
---@return string
local function text_of(item)
  if type(item) ~= "table" then return scalar_text(item) end
  local metatable = value.getmetatable(item)
  if type(metatable) == "table" and rawget(metatable, "__tostring") then return tostring(metatable.__tostring(item)) end
  local is_encoded, text = pcall(json.encode, item)
  return is_encoded and text or sketch(item, { open = {}, members_left = MOST_MEMBERS }, 1)
end

---@param level integer
---@return fun(...: any)
local function writer(level)
  return function(...)
    if not C.log_shows(level) then return end
    local texts = { ... }
    for i = 1, select("#", ...) do
      local is_shown, text = pcall(text_of, texts[i])
      texts[i] = is_shown and text or ("<%s>"):format(type(text) == "string" and text or "cannot be shown")
    end
    local line = table.concat(texts, "\t")
    C.log_write(level, line, #line)
  end
end

local log = {
  debug = writer(C.LOG_DEBUG),
  info = writer(C.LOG_INFO),
  warn = writer(C.LOG_WARN),
  error = writer(C.LOG_ERROR),
}

return setmetatable(log, { __call = function(_, ...) log.info(...) end })
