-- Checks the arguments of library functions. In each check, `owner` is the function as scripts write it, such as
-- "neap.split", and `name` is the argument.
local ffi = require "ffi"
local C = require "neap.c"
local exact = require "neap.exact"
local memo = require "neap.lib.memo"
local options = require "neap.options"
local value = require "neap.value"

local arguments = {}

local digits = ffi.new("char[?]", C.NUMBER_TEXT_MAX)

---Unlike tostring, which stops at 14 digits, this never gives two numbers one text.
---@param number any a number or an exact integer
---@return string
function arguments.number_text(number)
  if exact.is(number) or number ~= number or math.abs(number) == math.huge then return exact.to_text(number) end
  return ffi.string(digits, C.number_format(digits, number))
end

---@param given any
---@return string
function arguments.describe(given)
  if given == value.null then return "null" end
  if type(given) == "number" or exact.is(given) then return arguments.number_text(given) end
  return options.describe(given)
end

---Raises.
---@param given any
---@param owner string
---@param name string
---@param wanted string
function arguments.refuse(given, owner, name, wanted)
  error(("`%s` of %s must be %s, not %s"):format(name, owner, wanted, arguments.describe(given)), 0)
end

---@param given any
---@param owner string
---@param name string
---@return string
function arguments.text(given, owner, name)
  C.guard_poll()
  if type(given) == "string" then return given end
  if type(given) ~= "number" and not exact.is(given) then arguments.refuse(given, owner, name, "text") end
  return arguments.number_text(given)
end

---@param given any
---@param owner string
---@param name string
---@return number finite
function arguments.number(given, owner, name)
  local number = exact.to_number(given)
  if type(number) ~= "number" then arguments.refuse(given, owner, name, "a number") end
  if not (number > -math.huge and number < math.huge) then arguments.refuse(given, owner, name, "a finite number") end
  return number
end

---@param given any
---@param owner string
---@param name string
---@return integer
function arguments.integer(given, owner, name)
  local number = arguments.number(given, owner, name)
  if number % 1 ~= 0 then arguments.refuse(given, owner, name, "a whole number") end
  return number
end

---Takes a duration and the words that name it in a message, and gives milliseconds.
---@type fun(given: any, what: string): integer
arguments.duration = memo(function(given, what) return (options.read(given, "duration", what)) end)

---An optional `limit` on a count.
---@param given any
---@param owner string
---@return number limit infinite if none is given
function arguments.limit(given, owner)
  if given == nil then return math.huge end
  local limit = arguments.integer(given, owner, "limit")
  if limit < 1 then arguments.refuse(given, owner, "limit", "1 or more") end
  return limit
end

---@param given any
---@param owner string
---@param name string
---@return table
function arguments.table(given, owner, name)
  if type(given) ~= "table" then arguments.refuse(given, owner, name, "a table") end
  return given
end

---A table's members in a real table, for code that cannot read a decoded object.
---@param given any
---@return any
function arguments.plain(given)
  if type(given) ~= "table" then return given end
  local members = {}
  for name, member in value.pairs(given) do
    if member ~= value.null then members[name] = exact.to_number(member) end
  end
  return members
end

return arguments
