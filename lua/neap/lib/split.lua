-- neap.split: cuts text at a separator, or at white space.
local arguments = require "neap.lib.arguments"
local value = require "neap.value"

local OWNER = "neap.split"

---The first position from `at` whose byte is not of the kind given.
---@param text string
---@param at integer
---@param blank boolean
---@return integer
local function skip(text, at, blank)
  while at <= #text do
    local byte = text:byte(at)
    if (byte == 32 or (byte >= 9 and byte <= 13)) ~= blank then break end
    at = at + 1
  end
  return at
end

---@param text string
---@param limit number
---@return string[]
local function words(text, limit)
  local found, count, at = {}, 0, skip(text, 1, true)
  while at <= #text do
    count = count + 1
    local stop = count == limit and #text + 1 or skip(text, at, false)
    found[count], at = text:sub(at, stop - 1), skip(text, stop, true)
  end
  return found
end

---@param text string
---@param separator string
---@param limit number
---@return string[]
local function pieces(text, separator, limit)
  local found, count, at = {}, 1, 1
  while count < limit do
    local start = text:find(separator, at, true)
    if not start then break end
    found[count], count, at = text:sub(at, start - 1), count + 1, start + #separator
  end
  found[count] = text:sub(at)
  return found
end

---@param text string
---@param separator string?
---@param limit integer? the most pieces; the last one holds the rest
---@return string[]
return function(text, separator, limit)
  text = arguments.text(text, OWNER, "text")
  local most = arguments.limit(limit, OWNER)
  if separator == nil then return value.array(words(text, most)) end
  if separator == "" then arguments.refuse(separator, OWNER, "separator", "at least one character") end
  return value.array(pieces(text, arguments.text(separator, OWNER, "separator"), most))
end
