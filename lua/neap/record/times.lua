-- Reads the value of a time field as epoch milliseconds. Each function gives that, or nil and perhaps a hint.
local exact = require "neap.exact"

local abs, byte, floor, type = math.abs, string.byte, math.floor, type

local times = {}

-- How many more digits than milliseconds each unit has.
times.UNITS = { s = -3, ms = 0, us = 3, ns = 6 }

local DAY = 864e5
local YEAR_0, YEAR_10000 = -62167219200000, 253402300800000
-- As seconds these are the years 1973 to 2286, and as milliseconds the first months of 1970.
local FIRST_SECONDS, LAST_SECONDS = 1e8, 1e10
-- Digits in text can also be a year, 20240102, or a spreadsheet's day. Only 1973 to 2286 in milliseconds are plain.
local FIRST_PLAIN_DIGITS, LAST_PLAIN_DIGITS = 1e11, 1e13

local GIVE_UNIT = 'give the field a `unit`: "s", "ms", "us" or "ns"'
local GIVE_FORMAT = 'give the field a `format`, such as "%d/%m/%Y %H:%M"'

-- The dates that are read without a `format`, beside RFC 3339: a pattern, and the layouts that it may mean.
local DATES = {
  { "^%d%d%d%d([-/.])%d%d?%1%d%d?()", "%Y_%m_%d" },
  { "^%d%d?([-/.])%d%d?%1%d%d%d%d()", "%d_%m_%Y", "%m_%d_%Y" },
  { "^%d%d?([-/ ])%a+%1%d%d%d%d()", "%d_%b_%Y" },
  { "^%a+ %d%d?(,?) %d%d%d%d()", "%b %d_ %Y" },
  { "^%a+(,?) %d%d? %a+ %d%d%d%d()", "%a_ %d %b %Y" },
}

local library

---@param text string
---@param format string?
---@param zone string?
---@return integer? ms
---@return string? problem
local function parse(text, format, zone)
  library = library or require "neap.lib.time"
  local ms, problem = library.parse(text, format, zone)
  return ms, problem
end

---Raises if the field's `format` or `zone` is wrong.
---@param field neap.Field
---@param owner string
function times.check_options(field, owner)
  if field.format and field.unit then error(owner .. " takes `format` or `unit`, not both", 0) end
  local ok, problem = pcall(parse, "", field.format, field.zone)
  if not ok then error((tostring(problem):gsub("neap%.time%.parse", function() return owner end, 1)), 0) end
end

---@param clock string what follows the date
---@return string layout
local function clock_layout(clock)
  local comma, seconds, rest = clock:match "^(,?) +%d%d?:%d%d(:?)[%d.,]* *(.*)$"
  if not comma then return "" end
  local half, zone = rest:match "^([aApP][mM])%f[%A] *(.*)$"
  return comma .. (half and " %I:%M" or " %H:%M") .. (seconds == "" and "" or ":%S") .. (half and " %p" or "")
    .. ((zone or rest) == "" and "" or " %z")
end

---@param text string
---@param zone string?
---@param problem string? why it is not RFC 3339
---@return integer? ms
---@return string? hint
local function from_other_spelling(text, zone, problem)
  for _, date in ipairs(DATES) do
    local separator, after = text:match(date[1])
    if separator then
      local clock = clock_layout(text:sub(after))
      local first, second = date[2]:gsub("_", separator) .. clock, date[3] and date[3]:gsub("_", separator) .. clock
      local ms, other = parse(text, first, zone), second and parse(text, second, zone)
      if ms and other and ms ~= other then
        return nil, ('either the day or the month may come first, so give the field `format = "%s"` or "%s"')
          :format(first, second)
      end
      if ms or other then return ms or other end
    end
  end
  return nil, text:find "^%d%d%d%d%-" and problem or GIVE_FORMAT
end

---@param number number|neap.Exact
---@param unit string
---@return integer? ms
---@return string? hint
local function from_epoch(number, unit)
  local extra_digits = times.UNITS[unit]
  local ms
  if exact.is(number) and extra_digits >= 0 then
    -- The nearest double may lie in the millisecond before.
    ms = tonumber(exact.to_text(number):sub(1, -1 - extra_digits)) --[[@as number]]
  elseif extra_digits < 0 then
    -- So may the product, for a fraction such as .007.
    ms = floor(exact.to_number(number) * 1000 + 0.0005)
  else
    ms = floor(number / 10 ^ extra_digits)
  end
  if ms >= YEAR_0 and ms < YEAR_10000 then return ms end
  return nil, ('in "%s" it is outside the years 0 to 9999'):format(unit)
end

---@param text string
---@param field neap.Field
---@return integer? ms
---@return string? hint
local function from_digits(text, field)
  local number = exact.from_digits(text) or tonumber(text) --[[@as number]]
  if field.unit then return from_epoch(number, field.unit) end
  local size = abs(exact.to_number(number))
  if size >= FIRST_PLAIN_DIGITS and size < LAST_PLAIN_DIGITS then return from_epoch(number, "ms") end
  return nil, ('digits can mean many times, so %s; or a `format`, such as "%%Y%%m%%d"'):format(GIVE_UNIT)
end

---@param text string
---@param field neap.Field
---@return integer? ms
---@return string? hint
local function from_text(text, field)
  local format = field.format
  if format then
    local ms, problem = parse(text, format, field.zone)
    -- Sinks write RFC 3339 whatever the format, and a type must read its own output.
    if not ms and byte(text, 11) == 84 and not format:find("T", 1, true) then ms = parse(text) end
    return ms, problem
  end
  if byte(text, 5) ~= 45 and (text:find "^%-?%d+$" or text:find "^%-?%d+%.%d+$") then
    return from_digits(text, field)
  end
  local ms, problem = parse(text, nil, field.zone)
  if ms then return ms end
  return from_other_spelling(text, field.zone, problem)
end

---For what a source read, where a number is in the field's `unit`.
---@param v any
---@param field neap.Field
---@return integer? ms
---@return string? hint
function times.from_source(v, field)
  if type(v) == "string" then return from_text(v, field) end
  if type(v) ~= "number" and not exact.is(v) then return nil end
  if field.format then return from_text(exact.to_text(v), field) end
  if field.unit then return from_epoch(v, field.unit) end
  local size = abs(exact.to_number(v))
  if size >= FIRST_SECONDS and size < LAST_SECONDS then return nil, "it looks like epoch seconds, so " .. GIVE_UNIT end
  if size >= 19000101 and size <= 20991231 then return from_digits(exact.to_text(v), field) end
  local ms = from_epoch(v, "ms")
  return ms, "it is too large for epoch milliseconds, so give the field a `unit`: \"us\" or \"ns\""
end

---For what an instance of the same type holds, which was checked when it was made.
---@param v any
---@param field neap.Field
---@return integer? ms
---@return string? hint
function times.from_instance(v, field)
  if type(v) == "string" then return from_text(v, field) end
  if type(v) == "number" or exact.is(v) then return from_epoch(v, "ms") end
end

---For what a script gives, where a number is always milliseconds. Whole days pass, being dates such as birthdays.
---@param v any
---@param field neap.Field
---@return integer? ms
---@return string? hint
function times.from_script(v, field)
  if type(v) == "number" and v >= FIRST_SECONDS and v < LAST_SECONDS and v % DAY ~= 0 and field.unit ~= "ms" then
    return nil, 'it looks like epoch seconds: multiply it by 1000, or give the field `unit = "ms"` if it is in 1970'
  end
  return times.from_instance(v, field)
end

return times
