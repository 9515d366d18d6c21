-- Runs one batch through a source's steps (see server/script/stage.h), and reports what fails.
local C = require "neap.c"
local event = require "neap.event"
local ffi = require "ffi"
local graph = require "neap.graph"
local json = require "neap.json"
local mistake = require "neap.mistake"

local WHOLE_BATCH = 2 ^ 31 - 1
local LEAST_HELD_RECORDS = 1024

---@param program neap.Program
---@param caught neap.Mistake
local function report(program, caught)
  local stage = event.stage
  local node = graph.nodes[stage.step]
  local place = caught.line > 0 and caught or node.f and mistake.last_line_of(node.f) or node.place
  local values, bytes = program.source.endpoint.values, nil
  if values then
    local item = values[tonumber(stage.input.records[stage.record].offset) + 1]
    local ok, text = pcall(json.encode, item)
    bytes = ok and text or tostring(item)
  end
  C.stage_fail(stage, node.name, place.script, place.line, caught.message, bytes, bytes and #bytes or 0)
end

---@param program neap.Program
---@param record integer
local function drop_held(program, record)
  event.emit_count = -1
  for _, batcher in ipairs(program.batchers) do batcher:drop_from(record) end
end

---@param program neap.Program
local function drain(program)
  while true do
    local ok, caught = xpcall(program.drain, mistake.catch)
    if ok then return end
    if type(caught) ~= "table" then error(caught, 0) end
    drop_held(program, event.stage.record)
    report(program, caught)
  end
end

---@param program neap.Program
local function flush(program)
  for _, batcher in ipairs(program.batchers) do batcher:flush() end
end

---A failure among values that were mapped together could be any one's. The stretch is then taken
---back and tried in halves, until the failure has a record to itself.
---@param program neap.Program
local function run_holding(program)
  local stage, largest = event.stage, LEAST_HELD_RECORDS
  for _, batcher in ipairs(program.batchers) do largest = math.max(largest, batcher.node.count) end
  local size = math.min(largest, WHOLE_BATCH)
  while C.stage_open_stretch(stage, size, true) do
    drain(program)
    local ok, caught = xpcall(flush, mistake.catch, program)
    local count = stage.stretch_end - stage.stretch_start
    if not ok then drop_held(program, 0) end
    if ok then
      size = math.min(count * 2, largest)
    elseif count == 1 then
      report(program, caught --[[@as neap.Mistake]])
    else
      C.stage_rewind(stage)
      size = math.ceil(count / 2)
    end
  end
end

---@param program neap.Program
return function(program)
  local stage = event.stage
  local partition = stage.input.partition
  event.source = program.source.name
  event.partition = partition.length > 0 and ffi.string(partition.data, partition.length)
  if #program.batchers > 0 then return run_holding(program) end
  while C.stage_open_stretch(stage, WHOLE_BATCH, false) do drain(program) end
end
