-- Seeded input for the twins. An event's `id` is its line number.
local values = require "tests.twins.values"

local input = {}

input.START = 1577836800000

-- `step` is the longest usual time between events, and a rare pause is `leap` times as long. `hot` is
-- the share of events that three keys get.
input.PROFILES = {
  -- Few keys over many windows: much merging, lateness and overwriting.
  dense = { events = 3000, keys = 60, hot = 0.4, step = 100, leap = 400, padding = 200 },
  -- So many keys with large values at once that their state cannot stay in 1 MB.
  wide = { events = 3000, keys = 2500, hot = 0.05, step = 3, leap = 50, padding = 1200 },
}

-- Times fall on a grid, or 1 ms beside it, so that many meet the edge of a window exactly.
local GRID = 500

local function chance(share)
  return math.random() < share
end

local function long_digits()
  return ("%s9007199%09d%04d"):format(chance(0.2) and "-" or "", math.random(0, 999999999), math.random(0, 9999))
end

-- Some keys are integers that differ only in digits which a double would lose.
local function some_key(profile)
  local number = chance(profile.hot) and math.random(3) or math.random(profile.keys)
  if number % 7 == 3 then return values.long_integer(("781619664409220%04d"):format(number)) end
  if number % 7 == 5 then return number end
  return (number % 7 == 6 and "é" or "k") .. number
end

local function some_time(now)
  local behind = chance(0.04) and math.random(40000) or chance(0.25) and math.random(5000) or 0
  return math.floor((now - behind) / GRID) * GRID + (chance(0.2) and math.random(-1, 1) or 0)
end

-- Text that would not survive being decoded and written anew.
local function some_cargo(padding)
  local text = ('{"z":null, "w":7.0,"big":%s,"list":[1e2,null,[],{}],"pad":"\\u00e9%s"}'):format(
    long_digits(), ("%08x"):format(math.random(1e9)):rep(padding / 8))
  return values.decoded(text, {})
end

local ORDER = { "id", "side", "key", "at", "n", "ref", "big", "gone", "bad", "cargo" }

-- The event with these members. The others of ORDER are written as null.
function input.event(members)
  local parts = {}
  for index, name in ipairs(ORDER) do
    parts[index] = ('"%s":%s'):format(name, members[name] == nil and "null" or values.encode(members[name]))
  end
  return values.decoded("{" .. table.concat(parts, ",") .. "}", members)
end

function input.random(profile, seed)
  math.randomseed(seed)
  local events, now = {}, input.START
  for id = 1, profile.events do
    now = now + math.random() * profile.step * (chance(0.003) and profile.leap or 1)
    events[id] = input.event {
      id = id,
      side = chance(0.55) and "left" or "right",
      key = not chance(0.003) and some_key(profile) or nil,
      at = some_time(now),
      n = math.random(0, 99),
      ref = not chance(0.1) and some_key(profile) or nil,
      big = values.long_integer(long_digits()),
      gone = chance(0.12) or nil,
      bad = chance(0.03) or nil,
      cargo = some_cargo(profile.padding),
    }
  end
  return events
end

function input.text(events, first, last)
  local lines = {}
  for index = first or 1, last or #events do lines[#lines + 1] = getmetatable(events[index]).text .. "\n" end
  return table.concat(lines)
end

return input
