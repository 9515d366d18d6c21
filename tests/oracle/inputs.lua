-- Seeded random events for both engines.
local inputs = {}

inputs.START = 1577836800000
-- Times lie on a grid, so that they often tie, and often fall exactly on the edge of a window.
local TICK = 10
local LETTERS, DIGITS = { "a", "b", "c" }, 4

local function ticks(milliseconds)
  return math.random(0, milliseconds / TICK) * TICK
end

-- How far an event is behind the newest one.
local function delay(shape)
  local chance = math.random()
  if shape.stragglers and chance < 0.05 then return shape.stragglers + ticks(shape.stragglers) end
  return chance < 0.4 and ticks(shape.disorder or 400) or 0
end

-- `shape` may hold `sides`; the share of `deletions`; `disorder`, the longest ordinary delay;
-- and `stragglers`, the shortest delay of a few events that come far later.
function inputs.generate(shape, seed, count)
  math.randomseed(seed)
  local sides, events, newest = shape.sides or { "left" }, {}, inputs.START
  for i = 1, count do
    local behind = delay(shape)
    -- A rare pause lets several windows close at once.
    if behind == 0 then newest = newest + ticks(math.random() < 0.01 and 3000 or 30) end
    events[i] = {
      side = sides[math.random(#sides)],
      key = LETTERS[math.random(#LETTERS)] .. math.random(DIGITS),
      -- So few values that a row is sometimes replaced by an equal one.
      value = math.random() >= (shape.deletions or 0.25) and tostring(math.random(40)) or nil,
      time = newest - behind,
    }
  end
  return events
end

return inputs
