-- The standard functions that take numbers, in versions that know exact integers.
local exact = require "neap.exact"

local is_exact, to_number, to_text = exact.is, exact.to_number, exact.to_text
local concat, format, select, tonumber, type, unpack = table.concat, string.format, select, tonumber, type, unpack
local gsub = string.gsub

local numbers = { math = {}, string = {}, tostring = to_text }

---@param v any
---@return string
function numbers.type(v)
  local name = type(v)
  return name == "cdata" and "number" or name
end

---@param v any
---@param base integer?
---@return any
function numbers.tonumber(v, base)
  if base and base ~= 10 then return tonumber(is_exact(v) and to_text(v) or v, base) end
  if is_exact(v) then return v end
  local number = tonumber(v)
  if type(v) == "string" and #v > 14 and number then return exact.from_digits(v:match "^%s*(.-)%s*$") or number end
  return number
end

---@param ... any
---@return boolean
local function any_exact(...)
  local a, b, c, d = ...
  if type(a) == "cdata" or type(b) == "cdata" or type(c) == "cdata" or type(d) == "cdata" then return true end
  return select("#", ...) > 4 and any_exact(select(5, ...))
end

---@param template string
---@param ... any
---@return string
local function format_exact(template, ...)
  local arguments, count = { ... }, 0
  template = template:gsub("%%([-+ #0]*)(%d*)(%.?%d*)(.)", function(flags, width, _, letter)
    if letter == "%" then return nil end
    count = count + 1
    local argument = arguments[count]
    if not is_exact(argument) then return nil end
    if letter:find "[xXo]" then
      arguments[count] = to_number((argument - argument % 2 ^ 32) / 2 ^ 32) * 0x100000000ULL + argument % 2 ^ 32
      return nil
    end
    arguments[count] = letter:find "[disqu]" and to_text(argument) or to_number(argument)
    if not letter:find "[diu]" then return nil end
    local sign, digits = arguments[count]:match "(-?)(.*)"
    sign = sign == "" and flags:match "[+ ]" or sign
    local zeros = flags:find "0" and not flags:find "-" and (tonumber(width) or 0) - #sign - #digits or 0
    arguments[count] = sign .. ("0"):rep(zeros) .. digits
    return "%" .. (flags:match "-" or "") .. width .. "s"
  end)
  return format(template, unpack(arguments, 1, select("#", ...)))
end

---@param template string
---@param ... any
---@return string
function numbers.string.format(template, ...)
  if any_exact(...) then return format_exact(template, ...) end
  return format(template, ...)
end

-- The JIT tests the end of a range as unsigned, so code compiled for an end past the string would
-- also take a negative one to be past it. These never give it such an end.
numbers.methods = { format = numbers.string.format }
for name, plain in pairs { byte = string.byte, sub = string.sub } do
  numbers.methods[name] = function(text, first, last)
    if type(last) == "number" and type(text) == "string" and last > #text then last = #text end
    return plain(text, first, last)
  end
end

---What the innermost `gsub` was given. A closure for each call would keep the caller from compiling.
---@type function|table
local replacer

---@param ... any the captures
---@return any
local function replace(...)
  local own = replacer
  local result
  if type(own) == "table" then result = own[(...)] else result = own(...) end
  replacer = own
  return is_exact(result) and to_text(result) or result
end

---@param text string
---@param pattern string
---@param replacement any
---@param most integer?
---@return string, integer
function numbers.methods.gsub(text, pattern, replacement, most)
  local kind = type(replacement)
  if kind == "table" or kind == "function" then
    replacer, replacement = replacement, replace
  elseif is_exact(replacement) then
    replacement = to_text(replacement)
  end
  return gsub(text, pattern, replacement, most)
end

-- Lua lets a number stand for its text in these.
for name in ("byte find gmatch gsub len lower match rep reverse sub upper"):gmatch "%a+" do
  local plain = numbers.methods[name] or string[name]
  numbers.string[name] = function(text, ...)
    if type(text) == "cdata" then text = to_text(text) end
    return plain(text, ...)
  end
end

---@param list table
---@param separator string?
---@param first integer?
---@param last integer?
---@return string
function numbers.concat(list, separator, first, last)
  local ok, text = pcall(concat, list, separator, first, last)
  if ok then return text end
  if type(list) ~= "table" then return concat(list) end
  local texts = {}
  first, last = first or 1, last or #list
  for i = first, last do
    texts[i] = is_exact(list[i]) and to_text(list[i]) or list[i]
    if not texts[i] then break end
  end
  return concat(texts, separator, first, last)
end

for name in ("acos asin atan cos cosh deg exp frexp log10 rad sin sinh sqrt tan tanh"):gmatch "%w+" do
  local plain = math[name]
  numbers.math[name] = function(x) return plain(to_number(x)) end
end

for name in ("atan2 ldexp log pow"):gmatch "%w+" do
  local plain = math[name]
  numbers.math[name] = function(x, y)
    if y == nil then return plain(to_number(x)) end
    return plain(to_number(x), to_number(y))
  end
end

---What each of these gives when an argument is exact.
---@type table<string, function>
local EXACT_MATH = {
  abs = function(x) return x < 0 and -x or x end,
  ceil = function(x) return x end,
  floor = function(x) return x end,
  modf = function(x) return x, 0 end,
  fmod = function(x, y)
    local rest = numbers.math.abs(x) % numbers.math.abs(y)
    return x < 0 and -rest or rest
  end,
  max = function(best, ...)
    for _, x in ipairs { ... } do best = x > best and x or best end
    return best
  end,
  min = function(best, ...)
    for _, x in ipairs { ... } do best = x < best and x or best end
    return best
  end,
}

for name, for_exact in pairs(EXACT_MATH) do
  local plain = math[name]
  numbers.math[name] = function(...)
    if any_exact(...) then return for_exact(...) end
    return plain(...)
  end
end

return numbers
