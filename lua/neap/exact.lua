-- Integers too long for Lua's numbers to print or hold. Each is a cdata with its digits, because
-- only cdata can be compared with plain numbers, and there is one per value, so that it can be a key.
local C = require "neap.c"
local ffi = require "ffi"

local ffi_string, istype, type = ffi.string, ffi.istype, type
local abs, floor, format = math.abs, math.floor, string.format

---@class neap.Exact
---@field nearest number
---@field length integer
---@field digits ffi.cdata*

local exact = {}

local PLAIN_LIMIT = 10 ^ C.PLAIN_INTEGER_DIGITS
local DOUBLE_LIMIT = 2 ^ 53

-- server/script/inspect.h reads this layout.
local Exact = ffi.typeof "struct { double nearest; int32_t length; char digits[?]; }"

---@type table<string, neap.Exact>
local interned = setmetatable({}, { __mode = "v" })

---@param value any
---@return boolean
local function is_exact(value)
  return type(value) == "cdata" and istype(Exact, value)
end
exact.is = is_exact

---@param digits string an integer as JSON writes it, of 15 digits or more
---@return neap.Exact
local function intern(digits)
  local found = interned[digits]
  if found then return found end
  local length = #digits
  local made = Exact(length) --[[@as neap.Exact]]
  made.nearest, made.length = C.number_parse(digits, length), length
  ffi.copy(made.digits, digits, length)
  interned[digits] = made
  return made
end
exact.intern = intern

---@param text string digits with an optional sign
---@return number|neap.Exact|nil
function exact.from_digits(text)
  local sign, digits = text:match "^([-+]?)0*(%d+)$"
  if not digits then return nil end
  if #digits <= C.PLAIN_INTEGER_DIGITS then return tonumber(text) end
  return intern(sign == "-" and "-" .. digits or digits)
end

---@param value any
---@return any
local function to_number(value)
  if is_exact(value) then return value.nearest end
  return value
end
exact.to_number = to_number

---@param value number|neap.Exact
---@return string? digits nil unless it is a whole number
local function digits_of(value)
  if type(value) ~= "number" then return ffi_string(value.digits, value.length) end
  return value % 1 == 0 and format("%.0f", value) or nil
end

---Like tostring, but a whole number keeps all its digits.
---@param value any
---@return string
function exact.to_text(value)
  if is_exact(value) then return ffi_string(value.digits, value.length) end
  if type(value) == "number" and abs(value) >= PLAIN_LIMIT and abs(value) <= DOUBLE_LIMIT then
    return digits_of(value) or tostring(value)
  end
  return tostring(value)
end

---@param value any
---@param action string
---@return number|neap.Exact
local function operand(value, action)
  if type(value) == "number" or is_exact(value) then return value end
  local number = type(value) == "string" and action ~= "compare" and (exact.from_digits(value) or tonumber(value))
  return number or error(format("attempt to %s a number and a %s value", action, type(value)), 0)
end

---@return number order negative, zero or positive; NaN if either is
local function compare(a, b)
  a, b = operand(a, "compare"), operand(b, "compare")
  local x, y = to_number(a), to_number(b)
  if x ~= y then return x - y end
  if abs(x) < DOUBLE_LIMIT then return 0 end
  local left, right = digits_of(a), digits_of(b)
  if not left then return x end
  if not right then return -y end
  local order = #left - #right
  if order == 0 and left ~= right then order = left < right and -1 or 1 end
  return x < 0 and -order or order
end

local result = ffi.gc(ffi.new "buffer", C.buffer_free) --[[@as any]]

---Whole numbers give an exact result; with a fraction on either side, it is a float.
---@param operator string
---@param approximate fun(x: number, y: number): number
---@return fun(a: any, b: any): number|neap.Exact
local function arithmetic(operator, approximate)
  local code = operator:byte()
  return function(a, b)
    a, b = operand(a, "do arithmetic on"), operand(b, "do arithmetic on")
    local x, y = to_number(a), to_number(b)
    local z = approximate(x, y)
    local small = abs(x) < DOUBLE_LIMIT and abs(y) < DOUBLE_LIMIT
    if small and abs(z) < PLAIN_LIMIT and operator ~= "%" then return z end
    local left, right = digits_of(a), digits_of(b)
    if not (left and right and C.integer_compute(result, code, left, right)) then return z end
    local digits = ffi_string(result.data, result.length)
    local plain = #digits - (digits:byte() == 45 and 1 or 0) <= C.PLAIN_INTEGER_DIGITS
    return plain and C.number_parse(digits, #digits) or intern(digits)
  end
end

local subtract = arithmetic("-", function(x, y) return x - y end)

---@param value any
---@return string
local function concatenated(value)
  if type(value) == "string" or type(value) == "number" or is_exact(value) then return exact.to_text(value) end
  error(format("attempt to concatenate a %s value", type(value)), 0)
end

ffi.metatype(Exact, {
  __add = arithmetic("+", function(x, y) return x + y end),
  __sub = subtract,
  __mul = arithmetic("*", function(x, y) return x * y end),
  __div = arithmetic("/", function(x, y) return x / y end),
  __mod = arithmetic("%", function(x, y) return x - floor(x / y) * y end),
  __pow = function(a, b) return to_number(a) ^ to_number(b) end,
  __unm = function(a) return subtract(0, a) end,
  __eq = function(a, b)
    return (type(a) == "number" or is_exact(a)) and (type(b) == "number" or is_exact(b)) and compare(a, b) == 0
  end,
  __lt = function(a, b) return compare(a, b) < 0 end,
  __le = function(a, b) return compare(a, b) <= 0 end,
  __concat = function(a, b) return concatenated(a) .. concatenated(b) end,
  __tostring = exact.to_text,
  __index = function() error("attempt to index a number value", 0) end,
})

return exact
