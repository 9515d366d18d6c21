-- neap.timer, neap.after and neap.cancel: the timers of the key that a :process function is running for.
local Rows = require "neap.state.rows"
local event = require "neap.event"
local exact = require "neap.exact"
local keys = require "neap.state.keys"
local options = require "neap.options"

---@class neap.Timers a step's keyspaces
---@field event_timers neap.Rows
---@field clock_timers neap.Rows
---@field timer_ids neap.Rows for each key and id: when it is due, and whether by the clock

local timers = {}

local MAX_ID_BYTES = 200

---@param call string
---@return neap.Timers
local function current(call)
  return event.timers or error(call .. " works only in a stream's :process that has `on_timer`", 0)
end

---@param id any
---@return string
local function id_text(id)
  local text = rawequal(id, nil) and "" or keys.text(id)
  if #text > MAX_ID_BYTES then error(("a timer's id may have %d bytes, not %d"):format(MAX_ID_BYTES, #text), 0) end
  return text
end

---@param key string
---@param id string
---@return string
function timers.id_key(key, id)
  return #id .. ":" .. id .. key
end

---@param rows neap.Timers
---@param key string
---@param id string
local function remove(rows, key, id)
  local by_clock, due = rows.timer_ids:get(timers.id_key(key, id))
  if not due then return end
  local queue = by_clock and rows.clock_timers or rows.event_timers
  queue:name(due, key, id)
  queue:erase(nil)
  rows.timer_ids:erase(timers.id_key(key, id))
end

---@param rows neap.Timers
---@param queue neap.Rows
---@param due number
---@param id string
local function set(rows, queue, due, id)
  local key, stage = event.key or "", event.stage
  remove(rows, key, id)
  -- Once input has ended, a timer that sets itself again would never stop.
  if queue:due_through() >= Rows.END_OF_TIME then return end
  if stage.entry == -1 - queue.index then due = math.max(due, stage.due + 1) end
  queue:set_timer(due, key, id)
  rows.timer_ids:write(timers.id_key(key, id), queue == rows.clock_timers, due, 0)
end

---Calls `on_timer` for this key when event time reaches `time`. It replaces the timer with this id.
---@param time number epoch milliseconds
---@param id any
function timers.at(time, id)
  local rows = current "neap.timer"
  time = exact.to_number(time)
  if type(time) ~= "number" or not (time > -2 ^ 53 and time < 2 ^ 53) then
    error("neap.timer takes a time in epoch milliseconds, not " .. options.describe(time), 0)
  end
  set(rows, rows.event_timers, math.ceil(time), id_text(id))
end

local last_duration, last_ms = "", 0

---Calls `on_timer` for this key after a duration by the clock. It replaces the timer with this id.
---@param duration string
---@param id any
function timers.after(duration, id)
  local rows = current "neap.after"
  if duration ~= last_duration or duration == "" then
    last_ms, last_duration = options.read(duration, "duration", "the first argument of neap.after"), duration
  end
  set(rows, rows.clock_timers, rows.clock_timers:now() + math.max(last_ms, 1), id_text(id))
end

---@param id any
function timers.cancel(id)
  remove(current "neap.cancel", event.key or "", id_text(id))
end

return timers
