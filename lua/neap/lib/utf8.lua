-- neap.utf8: text as characters.
local ffi = require "ffi"
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local scratch = require "neap.lib.scratch"

local REPLACEMENT_CHARACTER = "\u{fffd}"
local LAST_CODE = 0x10ffff

local utf8 = {}

local decoded = ffi.new "int32_t[1]"

---@param text string
---@return boolean
function utf8.valid(text)
  text = arguments.text(text, "neap.utf8.valid", "text")
  return C.utf8_is_valid(text, #text)
end

---@param text string
---@return integer? characters
---@return integer? position of the first invalid byte
function utf8.len(text)
  text = arguments.text(text, "neap.utf8.len", "text")
  if not C.utf8_is_valid(text, #text) then return nil, tonumber(C.unicode_valid_length(text, #text)) + 1 end
  return tonumber(C.unicode_count(text, #text))
end

---@param text string
---@param first integer
---@param last integer?
---@return string
function utf8.sub(text, first, last)
  local owner = "neap.utf8.sub"
  text, first = arguments.text(text, owner, "text"), arguments.integer(first, owner, "first")
  last = last == nil and #text or arguments.integer(last, owner, "last")
  if first < 0 or last < 0 then
    local past_end = tonumber(C.unicode_count(text, #text)) + 1
    first, last = first < 0 and past_end + first or first, last < 0 and past_end + last or last
  end
  first, last = math.max(first, 1), math.min(last, #text)
  if first > last then return "" end
  local start = tonumber(C.unicode_skip(text, #text, 0, first - 1))
  return text:sub(start + 1, tonumber(C.unicode_skip(text, #text, start, last - first + 1)))
end

---@param ... integer
---@return string
function utf8.char(...)
  local codes, out = { ... }, scratch.buffer()
  for i = 1, select("#", ...) do
    local code = arguments.integer(codes[i], "neap.utf8.char", "code")
    if code < 0 or code > LAST_CODE or not C.unicode_encode(out, code) then
      arguments.refuse(code, "neap.utf8.char", "code", "the number of a Unicode character")
    end
  end
  return scratch.take()
end

---@param text string
---@param previous integer the position of the character before, or 0
---@return integer? position
---@return integer? code
local function next_code(text, previous)
  text, previous = arguments.text(text, "neap.utf8.codes", "text"), arguments.integer(previous, "neap.utf8.codes", "at")
  local offset = previous > 0 and previous <= #text and tonumber(C.unicode_skip(text, #text, previous - 1, 1))
    or math.max(previous, 0)
  if offset >= #text then return nil end
  if C.unicode_decode(text, #text, offset, decoded) == 0 then
    error(("`text` of neap.utf8.codes is not UTF-8 at byte %d; neap.utf8.clean mends it"):format(offset + 1), 0)
  end
  return offset + 1, decoded[0]
end

---@param text string
---@return function, string, integer
function utf8.codes(text)
  return next_code, arguments.text(text, "neap.utf8.codes", "text"), 0
end

---@param text string
---@return string
function utf8.upper(text)
  text = arguments.text(text, "neap.utf8.upper", "text")
  C.unicode_upper(scratch.buffer(), text, #text)
  return scratch.take()
end

---@param text string
---@return string
function utf8.lower(text)
  text = arguments.text(text, "neap.utf8.lower", "text")
  C.unicode_lower(scratch.buffer(), text, #text)
  return scratch.take()
end

---@param text string
---@param replacement string?
---@return string
function utf8.clean(text, replacement)
  text = arguments.text(text, "neap.utf8.clean", "text")
  replacement = arguments.text(replacement or REPLACEMENT_CHARACTER, "neap.utf8.clean", "replacement")
  if C.utf8_is_valid(text, #text) then return text end
  C.unicode_mend(scratch.buffer(), text, #text, replacement, #replacement)
  return scratch.take()
end

return utf8
