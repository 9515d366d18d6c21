-- The event that is passing through this VM: its document, its meta, and what its step has emitted.
local C = require "neap.c"
local copy = require "neap.copy"
local envelope = require "neap.envelope"
local lazy = require "neap.lazy"

---@class neap.Meta
---@field key string?
---@field time number event time, in epoch milliseconds
---@field source_time number when the event's first ancestor was read
---@field source string? the source's name
---@field topic string?
---@field partition string|integer|nil a file's path, a queue's name, or its number in the topic
---@field offset number? where the event starts in its partition
---@field line number? the line on which it starts
---@field eid string? its id in the queue that it was read from
---@field headers table<string, any> the last value of each
---@field correlation neap.Correlation?
---@field window_start number? after a window
---@field window_end number?
---@field timer string? in `on_timer`: the timer's id, if it has one

local document = lazy.new_document()

local event = {
  document = document,
  ---@type any the C side's `stage`
  stage = false,
  source = "",
  ---@type string|false
  key = false,
  ---@type string|false the id of the timer that is firing
  timer = false,
  ---@type neap.Timers|false those of the step whose function is running
  timers = false,
  ---@type string|number|false
  partition = false,
  ---@type string|false
  topic = false,
  has_topics = false,
  ---@type any[] what neap.emit has collected
  emitted = {},
  ---@type integer how many; -1 outside the steps that may emit
  emit_count = -1,
}

---A copy that no other step or branch shares.
---@generic T
---@param value T
---@return T
function event.isolate(value)
  return copy.within(value, document)
end

---@param partition string as a Kafka source names it
---@return string|false topic
---@return number|false number
function event.split_topic(partition)
  local topic, number = partition:match "^(.*)/(%d+)$"
  return topic or false, tonumber(number) or false
end

---@return neap.Meta
function event.meta()
  local stage = event.stage
  local context = stage.context
  local has_window = context.has_window
  local record = context.has_origin and stage.task.input.records[stage.record] or nil
  -- Made in one constructor, the table is most often never allocated.
  local meta = {
    key = event.key or nil, time = context.time, source_time = context.source_time, headers = {},
    window_start = has_window and context.window_start or nil, window_end = has_window and context.window_end or nil,
    source = record and event.source, partition = record and event.partition or nil,
    offset = record and tonumber(record.offset), line = record and record.line > 0 and tonumber(record.line) or nil,
    timer = event.timer or nil, topic = record and event.topic or nil,
  }
  if context.lineage ~= 0 then
    C.stage_describe(stage)
    envelope.add_to(meta, stage.envelope)
  end
  return meta
end

---Sends a value on from a flat_map or process function, as it is at this moment.
---@param value any
function event.emit(value)
  local count = event.emit_count
  if count < 0 then error("neap.emit works only in the function of a stream's :flat_map or :process", 0) end
  if rawequal(value, nil) then error("neap.emit needs a value; for a null, pass neap.null", 0) end
  event.emitted[count + 1], event.emit_count = copy.within(value, document), count + 1
end

return event
