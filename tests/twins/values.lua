-- Values as the twins hold them. What came from the input remembers its text, so that the twins
-- can say to the byte what neap must write.
local values = {}

values.tombstone = newproxy()

local long_integers = {}

function values.long_integer(digits)
  long_integers[digits] = long_integers[digits] or setmetatable({}, { digits = digits })
  return long_integers[digits]
end

-- An input object. `members` leaves out those that are null, as they read as nil.
function values.decoded(text, members)
  local given = {}
  for name in pairs(members) do given[name] = true end
  return setmetatable(members, { text = text, given = given })
end

local function digits_of(value)
  return type(value) == "table" and getmetatable(value) and getmetatable(value).digits
end

function values.copy(value)
  if type(value) ~= "table" or digits_of(value) then return value end
  local twin = {}
  for name, member in pairs(value) do twin[name] = values.copy(member) end
  return setmetatable(twin, getmetatable(value))
end

function values.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

-- JSON, for what the pipelines make: whole numbers, text that needs no escapes, and input objects
-- that at most gain members, in alphabetical order.
function values.encode(value)
  if value == values.tombstone then return "null" end
  if type(value) == "string" then return '"' .. value .. '"' end
  if type(value) == "number" then return ("%.0f"):format(value) end
  if type(value) == "boolean" then return tostring(value) end
  if digits_of(value) then return digits_of(value) end

  local parts, origin = {}, getmetatable(value)
  if value[1] ~= nil then
    for index, item in ipairs(value) do parts[index] = values.encode(item) end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  parts[1] = origin and origin.text:sub(2, -2)
  for _, name in ipairs(values.sorted_keys(value)) do
    if not (origin and origin.given[name]) then
      parts[#parts + 1] = '"' .. name .. '":' .. values.encode(value[name])
    end
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

function values.key(value)
  return type(value) == "string" and value or values.encode(value)
end

local MILLISECONDS = { ms = 1, s = 1e3, m = 60e3, h = 3600e3 }

function values.duration(text)
  local count, unit = text:match "^(%d+)(%a+)$"
  return count * MILLISECONDS[unit]
end

return values
