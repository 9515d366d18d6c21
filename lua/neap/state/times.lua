-- Event times as scripts give them, and what to say of one that comes too late.
local exact = require "neap.exact"
local options = require "neap.options"

local times = {}

---How many of each unit make a millisecond.
times.UNITS = { s = 0.001, ms = 1, us = 1000, ns = 1000000 }

local DAY = 86400000
local EARLIEST = -62167219200000

---@param ms number
---@return string
local function time_text(ms)
  return ms >= EARLIEST and ms < 253402300800000 and require("neap.lib.time").format(ms) or exact.to_text(ms)
end

---@param text string
---@return any time in milliseconds, or else a number in the step's unit
---@return boolean is_parsed
local function read_text(text)
  if text:find "^%s*%-?%d+%.?%d*%s*$" then return exact.from_digits(text) or tonumber(text), false end
  local ms, problem = require("neap.lib.time").parse(text)
  return ms or error(problem, 0), true
end

---@param number any
---@param unit string?
---@return number
local function in_milliseconds(number, unit)
  if exact.is(number) then
    local per_ms = times.UNITS[unit or "ms"]
    return exact.to_number(per_ms > 1 and (number - number % per_ms) / per_ms or number / per_ms)
  end
  if type(number) ~= "number" then
    error("the time must be a number or RFC 3339 text, not " .. options.describe(number), 0)
  end
  if not unit and number >= 1e8 and number < 1e10 then
    error(('the time %s looks like epoch seconds; give :timestamp { unit = "s" }, or "ms" if it is not')
      :format(exact.to_text(number)), 0)
  end
  -- Seconds with a fraction are a hair off in binary, and must not fall into the millisecond before.
  return math.floor(unit == "s" and number * 1000 + 0.001 or number / times.UNITS[unit or "ms"])
end

---@param given any
---@param unit string?
---@param now number
---@return number
function times.event_time(given, unit, now)
  local is_parsed = false
  if type(given) == "string" then given, is_parsed = read_text(given) end
  local ms = is_parsed and given or in_milliseconds(given, unit)
  if ms >= EARLIEST and ms <= now + DAY then return ms end
  if ms > now then
    error(("the time %s is more than a day ahead of the clock; is `unit` right?"):format(time_text(ms)), 0)
  end
  error(exact.to_text(ms) .. " is not a time", 0)
end

---@param ms number
---@return string duration rounded up
local function duration_text(ms)
  if ms < 1000 then return ms .. "ms" end
  if ms < 600000 then return math.ceil(ms / 1000) .. "s" end
  return ms < 36000000 and math.ceil(ms / 60000) .. "m" or math.ceil(ms / 3600000) .. "h"
end

---@param time number the event's
---@param excess number by how much the time that it was due has been passed; 0 if just reached
---@param grace number
function times.refuse_late(time, excess, grace)
  error(('the event at %s is late; grace = "%s" would have kept it')
    :format(time_text(time), duration_text(grace + excess + 1)), 0)
end

return times
