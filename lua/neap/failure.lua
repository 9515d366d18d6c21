-- Turns a caught error into a dead letter of the current unit.
local C = require "neap.c"
local encoder = require "neap.encoder"
local event = require "neap.event"
local ffi = require "ffi"
local graph = require "neap.graph"
local json = require "neap.json"
local keyspaces = require "neap.state.keyspaces"
local mistake = require "neap.mistake"
local replay = require "neap.replay"
local stored = require "neap.state.stored"

local failure = {}

---A value as a dead letter shows it.
---@param read fun(...): any gives the value
---@param ... any
---@return string
local function text_of(read, ...)
  local is_read, item = pcall(read, ...)
  local is_encoded, text = pcall(json.encode, item)
  if is_read and is_encoded then return text end
  return type(item) == "table" and "(a table that JSON cannot hold)" or tostring(item)
end

---Whether the step that failed is one whose change cannot be skipped.
---@return boolean
function failure.is_fatal()
  return graph.nodes[event.stage.step].is_table_step == true
end

---@param caught neap.Mistake|string a string if even the handler failed
---@param key string|false
---@param bytes string? nil for the record's own
local function report(caught, key, bytes)
  if type(caught) == "string" then
    -- An overflow may leave the handler too little stack to run in.
    if not caught:find "stack overflow$" then error(caught, 0) end
    caught = { script = "", line = 0, message = "stack overflow" }
  end
  local node = graph.nodes[event.stage.step]
  local place = caught.line > 0 and caught or node.f and mistake.last_line_of(node.f) or node.place
  local counts = event.stage.counts
  if counts ~= nil then counts[node.id].failed = counts[node.id].failed + 1 end
  event.emit_count, event.timers, event.timer = -1, false, false
  C.stage_fail(event.stage, node.name, place.script, place.line, caught.message, key or nil, key and #key or 0,
    bytes, bytes and #bytes or 0, failure.is_fatal())
end

local scratch = ffi.gc(ffi.new "buffer", C.buffer_free) --[[@as any]]

---@param item any
---@return string? bytes in the encoding of state, if it can be kept
local function encoded(item)
  scratch.length, encoder.anchor[1] = 0, item
  if C.encoder_write_value(encoder.state, scratch) ~= C.ENCODE_DONE then return nil end
  return ffi.string(scratch.data, scratch.length)
end

---Without values, the letter has no way back.
---@param entry integer
---@param values string?
---@param has_companion boolean?
local function set_retry(entry, values, has_companion)
  local stage = event.stage
  C.stage_set_retry(stage, values and entry or C.ENTRY_NONE, values, values and #values or 0, has_companion == true)
end

---A closed window's total would go on from there, and a :process would get its timer again.
---@param keyspace neap.Keyspace whose row has fired
---@return string? bytes to show in place of the row
local function set_timer_retry(keyspace)
  local stage, node = event.stage, keyspace.node
  local context, header, row = stage.context, stage.unit_header, stage.unit_values
  context.time, context.source_time, context.is_stamped, context.has_window = stage.due, header.stamp, false, false
  context.lineage = stage.unit_lineage
  if keyspace.expires then return end
  if node.kind == "window" then
    context.time, context.has_window, context.window_start, context.window_end = stage.due - 1, true, header.time,
      stage.due
    local total = ffi.string(row.at, row["end"] - row.at)
    set_retry(replay.entry(node.id, "results"), total .. encoded(header.version), true)
  elseif node.kind == "process" then
    local id = ffi.string(stage.suffix, stage.suffix_length)
    set_retry(replay.entry(node.id, "timer"), encoded(id))
    return text_of(select, 1, id)
  end
end

---The dead letter holds what the unit was given, not what the steps had made of it.
---@param program neap.Program
---@param caught neap.Mistake
function failure.report_unit(program, caught)
  local stage = event.stage
  event.key = false
  if program.level > 0 then
    local key = stage.key ~= nil and ffi.string(stage.key, stage.key_length)
    local fired = keyspaces.placed[-stage.entry]
    local bytes = fired and set_timer_retry(fired)
    if fired and key == "" and not fired.node.flow.arrives_keyed then key = false end
    stage.values = stage.unit_values
    report(caught, key, bytes or text_of(stored.read))
  elseif stage.task.input.format == C.FORMAT_AUTO then
    local item = replay.listed_value(assert(program.source).endpoint.values)
    set_retry(C.ENTRY_OF_LIST, encoded(item))
    report(caught, false, text_of(select, 1, item))
  else
    report(caught, false, nil)
  end
end

---Reports a value that was passed on alone, under the current key and context.
---@param caught neap.Mistake
---@param entry integer
---@param item any
---@param snapshot string|false the item, encoded before the steps could change it
function failure.report_alone(caught, entry, item, snapshot)
  set_retry(entry, snapshot or encoded(item))
  report(caught, event.key, snapshot and text_of(stored.read_bytes, snapshot, #snapshot) or text_of(select, 1, item))
end

return failure
