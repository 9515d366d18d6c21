-- neap.time: epoch milliseconds to and from text and the calendar.
local ffi = require "ffi"
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local memo = require "neap.lib.memo"
local scratch = require "neap.lib.scratch"

local DAY = 864e5
local FIRST_MONDAY = 4 * DAY
local LONGEST_UNIT = 1e4 * 366 * DAY
local UNIT_MILLISECONDS = { second = 1e3, minute = 6e4, hour = 36e5, day = DAY, week = 7 * DAY }
local UNIT_MONTHS = { month = 1, quarter = 3, year = 12 }

local time = {}

local parsed = ffi.new "int64_t[1]"
local parts = ffi.new "time_parts" ---@type any

---The message for an argument that C refused.
---@param given string
---@param owner string
---@param name string
---@return string
local function refusal(given, owner, name)
  return ("`%s` of %s cannot be %s: %s"):format(name, owner, arguments.describe(given), scratch.message())
end

local open_zone = memo(function(name, owner)
  local zone = C.zone_open(name, #name, scratch.err)
  if zone == nil then error(refusal(name, owner, "zone"), 0) end
  return ffi.gc(zone, C.tzdb_free)
end)

---@param for_parsing boolean
---@param owner string
---@return fun(format: any): ffi.cdata*?
local function layouts(for_parsing, owner)
  local compile = memo(function(format)
    local layout = C.time_layout_new(format, #format, for_parsing, scratch.err)
    if layout == nil then error(refusal(format, owner, "format"), 0) end
    return ffi.gc(layout, C.time_layout_free)
  end)
  return function(format)
    return format ~= nil and compile(arguments.text(format, owner, "format")) or nil
  end
end

local parsing_layout = layouts(true, "neap.time.parse")
local writing_layout = layouts(false, "neap.time.format")

---@param name any
---@param owner string
---@return ffi.cdata*?
local function zone_of(name, owner)
  return name ~= nil and open_zone(arguments.text(name, owner, "zone"), owner) or nil
end

---@param given any
---@param owner string
---@return integer
local function instant(given, owner)
  local ms = math.floor(arguments.number(given, owner, "time"))
  if not C.calendar_covers(ms) then
    arguments.refuse(given, owner, "time", "epoch milliseconds in the years 0 to 9999")
  end
  return ms
end

---@return integer
function time.now()
  return tonumber(C.clock_wall_ms()) --[[@as integer]]
end

---@param text string
---@param format string?
---@param zone string?
---@return integer? ms
---@return string? problem
function time.parse(text, format, zone)
  text = arguments.text(text, "neap.time.parse", "text")
  if C.time_parse(text, #text, parsing_layout(format), zone_of(zone, "neap.time.parse"), parsed, scratch.err) then
    return tonumber(parsed[0])
  end
  local wanted = format and arguments.describe(format) or "an RFC 3339 time"
  return nil, ("cannot read %s as %s: %s"):format(arguments.describe(text), wanted, scratch.message())
end

---@param ms number
---@param format string?
---@param zone string?
---@return string
function time.format(ms, format, zone)
  ms = instant(ms, "neap.time.format")
  C.time_format(scratch.buffer(), ms, writing_layout(format), zone_of(zone, "neap.time.format"))
  return scratch.take()
end

---@param ms number
---@param zone string?
---@return table<string, integer>
function time.parts(ms, zone)
  C.calendar_split(instant(ms, "neap.time.parts"), zone_of(zone, "neap.time.parts"), parts)
  return {
    year = parts.year, month = parts.month, day = parts.day,
    hour = parts.hour, minute = parts.minute, second = parts.second, millisecond = parts.millisecond,
    weekday = parts.weekday, yearday = parts.yearday, offset = parts.offset.seconds * 1000,
  }
end

---@param given table
---@param name string
---@param default integer?
---@return integer
local function part(given, name, default)
  local number = arguments.integer(given[name] or default, "neap.time.from_parts", name)
  if math.abs(number) >= 2 ^ 31 then arguments.refuse(number, "neap.time.from_parts", name, "part of a date") end
  return number
end

---@param given table<string, integer>
---@param zone string?
---@return integer
function time.from_parts(given, zone)
  local owner = "neap.time.from_parts"
  arguments.table(given, owner, "parts")
  -- These are the names of os.time, and ignoring them would give a wrong time.
  if given.min or given.sec then error("`parts` of " .. owner .. " takes `minute` and `second`, in full", 0) end
  parts.year, parts.month, parts.day = part(given, "year"), part(given, "month", 1), part(given, "day", 1)
  parts.hour, parts.minute, parts.second = part(given, "hour", 0), part(given, "minute", 0), part(given, "second", 0)
  parts.millisecond = part(given, "millisecond", 0)
  if not C.calendar_check(parts, scratch.err) then error(("`parts` of %s: %s"):format(owner, scratch.message()), 0) end
  return tonumber(C.calendar_join(parts, zone_of(zone, owner))) --[[@as integer]]
end

---@param text string such as "5m"
---@return integer ms
function time.duration(text)
  return arguments.duration(text, "`text` of neap.time.duration")
end

---@param ms number
---@param unit string a duration, or the name of a calendar unit
---@param zone string?
---@return integer
function time.floor(ms, unit, zone)
  local owner = "neap.time.floor"
  ms = instant(ms, owner)
  local months = UNIT_MONTHS[unit]
  if months then return tonumber(C.calendar_floor_months(ms, months, zone_of(zone, owner))) --[[@as integer]] end
  local size = UNIT_MILLISECONDS[unit]
    or arguments.duration(unit, '`unit` of neap.time.floor, unless it is a name such as "day" or "month",')
  if size < 1 or size > LONGEST_UNIT then arguments.refuse(unit, owner, "unit", "from 1ms to 10,000 years") end
  local origin = unit == "week" and FIRST_MONDAY or 0
  return tonumber(C.calendar_floor(ms, size, origin, zone_of(zone, owner))) --[[@as integer]]
end

return time
