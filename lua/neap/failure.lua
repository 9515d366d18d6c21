-- Turns a caught error into a dead letter of the current unit.
local C = require "neap.c"
local event = require "neap.event"
local graph = require "neap.graph"
local json = require "neap.json"
local mistake = require "neap.mistake"

local failure = {}

---A value as a dead letter shows it.
---@param read fun(...): any gives the value
---@param ... any
---@return string
function failure.text_of(read, ...)
  local is_read, item = pcall(read, ...)
  local is_encoded, text = pcall(json.encode, item)
  return is_read and is_encoded and text or tostring(item)
end

---Whether the step that failed is one whose change cannot be skipped.
---@return boolean
function failure.is_fatal()
  return graph.nodes[event.stage.step].is_table_step == true
end

---@param caught neap.Mistake|string a string if even the handler failed
---@param key string|false
---@param bytes string? nil for the record's own
function failure.report(caught, key, bytes)
  if type(caught) == "string" then
    -- An overflow may leave the handler too little stack to run in.
    if not caught:find "stack overflow$" then error(caught, 0) end
    caught = { script = "", line = 0, message = "stack overflow" }
  end
  local node = graph.nodes[event.stage.step]
  local place = caught.line > 0 and caught or node.f and mistake.last_line_of(node.f) or node.place
  event.emit_count, event.timers, event.timer = -1, false, false
  C.stage_fail(event.stage, node.name, place.script, place.line, caught.message, key or nil, key and #key or 0,
    bytes, bytes and #bytes or 0, failure.is_fatal())
end

return failure
