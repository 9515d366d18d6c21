-- What the builders in lua/neap/steps.lua share: checks, and the paths that are rarely taken.
local C = require "neap.c"
local copy = require "neap.copy"
local encoder = require "neap.encoder"
local event = require "neap.event"
local exact = require "neap.exact"
local graph = require "neap.graph"
local keys = require "neap.state.keys"
local lazy = require "neap.lazy"
local options = require "neap.options"
local times = require "neap.state.times"
local value = require "neap.value"

local kit = {
  C = C, anchor = encoder.anchor, raise_encoding = encoder.raise, read = lazy.read, tombstone = lazy.tombstone,
  array = value.array, ffi_string = require("ffi").string,
  key_text = keys.text, event_time = times.event_time, refuse_late = times.refuse_late,
  wrapping = require "neap.wrapping",
}

---@param ... any
---@return any
function kit.required(...)
  if select("#", ...) == 0 then
    error("missing return: the function must return the event, or nil to drop it", 0)
  end
  return (...)
end

---@param list any
---@return integer length
function kit.check_list(list)
  if not list then return 0 end
  local length = type(list) == "table" and #list
  if length and (length > 0 or value.next(list) == nil) then return length end
  error(("the function must return a list, not %s; for one event, return { event }")
    :format(length and "an object" or options.describe(list)), 0)
end

---Whether a value given to these nodes could be changed, or is still needed after the call.
---@param nodes neap.Node[]
---@return boolean
function kit.can_change(nodes)
  for _, node in ipairs(nodes) do
    local reaches_script = node.f or node.keyspaces or node.owner or (node.endpoint and next(node.endpoint.functions))
    if reaches_script or kit.can_change(node.consumers) then return true end
  end
  return false
end

---@param emitted any[]
---@param count integer
---@param forward neap.Forward
function kit.forward_emitted(emitted, count, forward)
  for i = 1, count do
    local item = emitted[i]
    emitted[i] = false
    forward(item)
  end
end

---@param branches table<string, neap.Forward>
---@param choice any
---@param item any
function kit.route_to_many(branches, choice, item)
  local names = type(choice) == "table" and (#choice > 0 or value.next(choice) == nil) and choice or { choice }
  local chosen, count = {}, 0
  for i = 1, #names do
    local branch = branches[names[i]]
    if not branch then
      local remedy = options.suggest(names[i], branches)
      error(("the route has no stream %s; %s"):format(options.describe(names[i]), remedy), 0)
    end
    if not chosen[branch] then chosen[count + 1], chosen[branch], count = branch, true, count + 1 end
  end
  for i = 1, count do chosen[i](i < count and event.isolate(item) or item) end
end

---@param node neap.Node
---@return integer index from 0
function kit.sink_index(node)
  local index = 1
  while graph.sinks[index] ~= node do index = index + 1 end
  return index - 1
end

---@param record_type table?
---@return (fun(value: any): any)?
function kit.checker(record_type)
  if not record_type then return nil end
  local check = require("neap.record").checker(record_type)
  return function(item) return rawequal(item, lazy.tombstone) and item or check(item) end
end

---@param target any
---@param default string?
---@param noun string
---@return string
function kit.target_text(target, default, noun)
  if default and not target then return default end
  if type(target) == "string" then return target end
  if type(target) == "number" or exact.is(target) then return exact.to_text(target) end
  error(("the sink's function must return %s, not %s"):format(noun, options.describe(target)), 0)
end

---Finishes a write that failed, or that needs the value's `to_bytes` or `to_json` methods.
---@param result integer
---@param index integer
---@param target string?
---@param item any
function kit.write_converted(result, index, target, item)
  if result == C.ENCODE_NEEDS_LUA then
    local class, mode = value.getmetatable(item), C.WRITE_CONVERTED
    if type(class) == "table" and rawget(class, "to_bytes") then
      item, mode = class.to_bytes(item), C.WRITE_BYTES
      if type(item) ~= "string" then error("to_bytes must return a string, not " .. options.describe(item), 0) end
    else
      item = copy.converted(item)
    end
    encoder.anchor[1] = item
    result = C.stage_write(event.stage, index, target, target and #target or 0, mode)
  end
  if result ~= C.ENCODE_DONE then encoder.raise() end
end

return kit
