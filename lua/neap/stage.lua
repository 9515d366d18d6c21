-- Runs one task through a program (see server/script/stage.h), and reports what fails.
local C = require "neap.c"
local Enricher = require "neap.enricher"
local Holder = require "neap.holder"
local event = require "neap.event"
local failure = require "neap.failure"
local ffi = require "ffi"
local mistake = require "neap.mistake"

local WHOLE_TASK = 2 ^ 31 - 1
local LEAST_HELD_UNITS = 1024
local LEAST_HELD_WAVES = 16

---@param program neap.Program
---@param place integer
local function drop_held(program, place)
  for _, batcher in ipairs(program.batchers) do batcher:drop_from(place) end
  for _, enricher in ipairs(program.enrichers) do enricher:drop_from(place) end
end

---@param program neap.Program
local function drain(program)
  event.key = false
  while true do
    local ok, caught = xpcall(program.drain, mistake.catch)
    if ok then return end
    drop_held(program, event.stage.first_held)
    failure.report_unit(program, caught --[[@as neap.Mistake]])
  end
end

---@param program neap.Program
local function flush(program)
  Holder.begin_stretch()
  for _, batcher in ipairs(program.batchers) do
    Enricher.flush(program)
    batcher:flush(program)
  end
  Enricher.flush(program)
end

---A failure among values that were mapped together could be any one's. The stretch is then taken
---back and tried in halves, until the failure has a unit to itself.
---@param program neap.Program
local function run_holding(program)
  local stage, largest = event.stage, LEAST_HELD_UNITS
  for _, batcher in ipairs(program.batchers) do largest = math.max(largest, batcher.node.given.count) end
  for _, enricher in ipairs(program.enrichers) do
    largest = math.max(largest, LEAST_HELD_WAVES * enricher.node.given.concurrency)
  end
  local size = math.min(largest, WHOLE_TASK)
  while C.stage_open_stretch(stage, size, true) do
    drain(program)
    local ok, caught = xpcall(flush, mistake.catch, program)
    local count = stage.task.next - stage.stretch_start
    if not ok then drop_held(program, 0) end
    if ok then
      size = math.min(size * 2, largest)
    elseif count == 1 then
      failure.report_unit(program, caught --[[@as neap.Mistake]])
    else
      C.stage_rewind(stage)
      size = math.ceil(count / 2)
    end
  end
end

---@param program neap.Program
return function(program)
  local stage = event.stage
  local partition = stage.task.input.partition
  event.partition = partition.length > 0 and ffi.string(partition.data, partition.length)
  event.topic = false
  if event.has_topics and event.partition then
    event.topic, event.partition = event.split_topic(event.partition --[[@as string]])
  end
  if #program.batchers + #program.enrichers > 0 then return run_holding(program) end
  while C.stage_open_stretch(stage, WHOLE_TASK, false) do drain(program) end
end
