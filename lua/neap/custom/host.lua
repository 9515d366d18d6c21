-- What the modules beside this one share. They run a connector's own functions, in a VM that belongs to no
-- worker (server/custom/crew.h).
local C = require "neap.c"
local calls = require "neap.calls"
local encoder = require "neap.encoder"
local event = require "neap.event"
local ffi = require "ffi"
local graph = require "neap.graph"
local mistake = require "neap.mistake"

local host = {}

---@type function? the script's, that was called last
local running

---@param f function
---@return function f
function host.about_to_call(f)
  running = f
  return f
end

---That is how Lua's own functions report a failure, and what they were given must not count as done.
---@param ok any these two are what a function of the script has returned
---@param message any
function host.raise_if_failed(ok, message)
  if not ok and type(message) == "string" then error(message, 0) end
end

---Runs `body` for the connector of this name. An error is raised again with its place in the script.
---@param name string
---@param body fun(endpoint: neap.Endpoint, argument: any): any
---@param argument any
---@return any
function host.run(name, body, argument)
  local index = 1
  while not (graph.nodes[index].endpoint and graph.nodes[index].name == name) do index = index + 1 end
  local node = graph.nodes[index]
  calls.allow_blocking()
  event.stage.step, running = node.id, nil
  local ok, result = xpcall(body, mistake.catch, node.endpoint, argument)
  if ok then return result end
  if type(result) ~= "table" then error(result, 0) end
  local place = result.line > 0 and result or running and mistake.last_line_of(running) or node.place
  error(mistake.describe(place) .. ": " .. result.message, 0)
end

---Appends a value in the encoding of state.
---@param out any a buffer
---@param item any
---@return string? problem
function host.encode(out, item)
  local start = out.length
  encoder.anchor[1] = item
  if C.encoder_write_value(encoder.state, out) == C.ENCODE_DONE then return nil end
  out.length = start
  return ffi.string(C.encoder_problem(encoder.state))
end

---Replaces what the buffer holds with a position.
---@param out any
---@param position any
function host.encode_position(out, position)
  out.length = 0
  local problem = not rawequal(position, nil) and host.encode(out, position)
  if problem then error("the position cannot be stored: " .. problem, 0) end
end

return host
