-- Calls to services, which look synchronous. In `enrich` a call suspends its lane, the coroutine that
-- runs the event. Anywhere else it blocks the thread. server/client/caller.h is the other side.
local C = require "neap.c"
local event = require "neap.event"
local exact = require "neap.exact"
local ffi = require "ffi"
local graph = require "neap.graph"
local json = require "neap.json"
local lazy = require "neap.lazy"
local options = require "neap.options"
local read_reply = require "neap.calls.reply"
local target_of = require "neap.calls.target"

local isyieldable, yield = rawget(coroutine, "isyieldable"), coroutine.yield

---@class neap.Lane makes one call at a time
---@field number integer
---@field request any false until it is needed
---@field node neap.Node? an `enrich`, whose options and gate it has
---@field has_called boolean since it last left the gate
---@field thread thread?

local calls = {
  ---What a lane yields while it waits.
  WAIT = {},
  ---@type neap.Lane|false the one that is running
  lane = false,
}

---@type neap.Lane[]
local lanes = {}
---@type any
local caller = false
local is_worker = true

---@param node neap.Node?
---@return neap.Lane
function calls.new_lane(node)
  lanes[#lanes + 1] = { number = #lanes + 1, request = false, node = node, has_called = false }
  return lanes[#lanes]
end

local blocking_lane = calls.new_lane()

---For a VM that belongs to no worker: all its functions may make calls.
function calls.allow_blocking()
  is_worker = false
end

---Gives up all calls that are under way.
function calls.abandon()
  if caller then C.caller_clear(caller) end
  for _, lane in ipairs(lanes) do lane.request, lane.has_called = false, false end
end

---@return boolean
local function may_wait()
  if is_worker then return C.stage_may_wait(event.stage) end
  return not C.caller_thread_is_stopping()
end

---Blocks until a call is answered.
---@param only neap.Lane?
---@return neap.Lane? nil if the pipeline stops first; all calls are then abandoned
function calls.wait(only)
  while true do
    local number = C.caller_wait(caller, only and only.request)
    if number ~= C.NO_REQUEST then return lanes[number] end
    if not may_wait() then return calls.abandon() end
  end
end

local STOPPED = "the call was given up, since the pipeline stops"

---A function that C has called, such as a comparison for table.sort, cannot yield.
---@param lane neap.Lane
function calls.await(lane)
  if calls.lane and isyieldable() then
    yield(calls.WAIT)
  elseif not (lane.request and calls.wait(lane)) then
    error(STOPPED, 0)
  end
end

---When the lane's event is done.
---@param lane neap.Lane
function calls.leave_gate(lane)
  lane.has_called = false
  C.request_leave_gate(lane.request)
end

local MAY_BLOCK = { each = true, map_batch = true }
local ELSEWHERE = "it works in :enrich, :map_batch, :each, :processor, neap.source and neap.sink"

---@param kind string
local function check_place(kind)
  if not graph.closed then error(("neap.%s cannot make a call at the top level; %s"):format(kind, ELSEWHERE), 0) end
  local stage = event.stage
  if not is_worker then return may_wait() or error(STOPPED, 0) end
  local step = stage.is_under_way and graph.nodes[stage.step].kind
  if not (calls.lane or MAY_BLOCK[step]) then
    local remedy = step == "map" and "use :enrich, which is a :map that can wait" or ELSEWHERE
    error(("neap.%s cannot make a call %s; %s"):format(kind, step == "map" and "in :map" or "here", remedy), 0)
  end
  if stage.task.state == C.TASK_ABANDONED then error(STOPPED, 0) end
end

local NOT_FINITE = { [math.huge] = "Infinity", [-math.huge] = "-Infinity" }

---@param item any
---@return integer type
---@return string text
---@return number
local function argument_of(item)
  local kind = type(item)
  if kind == "string" then return C.CLIENT_TEXT, item, 0 end
  if kind == "nil" or rawequal(item, lazy.null) then return C.CLIENT_NULL, "", 0 end
  if kind == "boolean" then return C.CLIENT_BOOLEAN, tostring(item), item and 1 or 0 end
  if kind == "table" then return C.CLIENT_JSON, json.encode(item), 0 end
  if exact.is(item) then return C.CLIENT_INTEGER, exact.to_text(item), exact.to_number(item) end
  if kind ~= "number" then error("a call cannot take " .. options.describe(item), 0) end
  if item % 1 == 0 and math.abs(item) <= 2 ^ 53 then return C.CLIENT_INTEGER, ("%d"):format(item), item end
  return C.CLIENT_NUMBER, item ~= item and "NaN" or NOT_FINITE[item] or json.encode(item), item
end

---@param lane neap.Lane
---@return any request
local function request_of(lane)
  if not caller then
    caller = ffi.gc(C.caller_new(), C.caller_free)
    event.stage.caller = caller
  end
  local node = lane.node
  lane.request = lane.request
    or C.request_new(caller, lane.number, node and node.id or C.NO_GATE, node and node.given.concurrency or 0)
  return lane.request
end

local NO_TERMS = {}

---@param connector neap.Connector
---@param terms { timeout: number?, retries: integer? } in place of the step's and the connector's
---@param list any[] the arguments, which may be nil
---@param count integer
---@return any reply
function calls.make_with(connector, terms, list, count)
  local target = target_of(connector)
  check_place(connector.class.kind)
  local lane = calls.lane or blocking_lane
  local request, step = request_of(lane), lane.node and lane.node.given or NO_TERMS
  C.request_begin(request, target, terms.timeout or step.timeout or -1, terms.retries or step.retries or -1)
  for i = 1, count do
    local kind, text, number = argument_of(list[i])
    C.request_add(request, kind, text, #text, number)
  end
  lane.has_called = true
  C.request_send(request)
  calls.await(lane)
  local problem = C.request_problem(request)
  if problem ~= nil then error(ffi.string(problem), 0) end
  local reply = read_reply(C.request_reply(request))
  C.request_end(request)
  return reply
end

---Waits for the reply, or raises.
---@param connector neap.Connector
---@param ... any
---@return any
function calls.make(connector, ...)
  return calls.make_with(connector, NO_TERMS, { ... }, select("#", ...))
end

return calls
