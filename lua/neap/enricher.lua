-- enrich: runs the function for the held values side by side, each on a lane (a coroutine), and passes
-- the results on in order. A lane takes one value after another, so one that never waits does them all.
local Holder = require "neap.holder"
local calls = require "neap.calls"
local event = require "neap.event"
local kit = require "neap.kit"
local mistake = require "neap.mistake"

local catch, required, tombstone = mistake.catch, kit.required, kit.tombstone
local failed, is_in_vain = Holder.failed, Holder.is_in_vain
local resume, yield = coroutine.resume, coroutine.yield

---@class neap.EnrichLane: neap.Lane
---@field owner neap.Enricher
---@field index integer of the value that it is at

---@class neap.Enricher: neap.Holder
---@field call fun(value: any): any
---@field outcomes (boolean|nil)[] once a value is done: whether it has made way for a result, or for an error
---@field started integer how many values
---@field passed integer
---@field lanes neap.EnrichLane[]
---@field idle neap.EnrichLane[]
---@field feeds_another boolean
local Enricher = Holder.class()

---@param node neap.Node
---@return boolean
local function leads_to_enrich(node)
  for _, consumer in ipairs(node.consumers) do
    local is_here = (consumer.level or node.flow.top) == (node.level or node.flow.top)
    if is_here and (consumer.kind == "enrich" or consumer.flow and leads_to_enrich(consumer)) then return true end
  end
  return false
end

---@param node neap.Node
---@param forward neap.Forward
---@param f fun(value: any): any
---@return neap.Enricher
function Enricher.new(node, forward, f)
  local self = Holder.new(Enricher, node, forward)
  self.call = function(item) return (required(f(item))) end
  self.outcomes, self.started, self.passed, self.lanes, self.idle = {}, 0, 0, {}, {}
  self.feeds_another = leads_to_enrich(node)
  return self
end

---@param index integer
function Enricher:enter(index)
  self:resume(index)
  event.stage.step = self.node.id
end

---@param lane neap.EnrichLane
local function work(lane)
  local self = lane.owner
  local values, outcomes = self.values, self.outcomes
  while true do
    while self.started < self.count do
      local index = self.started + 1
      self.started, lane.index = index, index
      if rawequal(values[index], tombstone) or failed[self.units[index]] then
        outcomes[index] = true
      else
        self:enter(index)
        outcomes[index], values[index] = xpcall(self.call, catch, values[index])
        if lane.has_called then calls.leave_gate(lane) end
      end
    end
    self.idle[#self.idle + 1] = lane
    yield()
  end
end

---@param lane neap.EnrichLane
local function run_lane(lane)
  lane.thread = lane.thread or coroutine.create(work)
  calls.lane = lane
  local ok, problem = resume(lane.thread, lane)
  calls.lane = false
  if not ok then error(problem, 0) end
end

function Enricher:start()
  while self.started < self.count and (#self.idle > 0 or #self.lanes < self.node.given.concurrency) do
    local lane = table.remove(self.idle)
    if not lane then
      lane = calls.new_lane(self.node) --[[@as neap.EnrichLane]]
      lane.owner, self.lanes[#self.lanes + 1] = self, lane
    end
    run_lane(lane)
  end
end

---Branches that meet again must see the events in one order, however the answers came.
---@param others neap.Enricher[]
---@return boolean
function Enricher:is_next(others)
  if self.feeds_another or #others == 1 then return true end
  local unit = self.units[self.passed + 1]
  for _, other in ipairs(others) do
    local theirs = other.passed < other.count and other.units[other.passed + 1] or math.huge
    if theirs < unit or theirs == unit and other.node.id < self.node.id then return false end
  end
  return true
end

---@param program neap.Program
---@return boolean has_passed_any
function Enricher:pass_on(program)
  local values, outcomes, first = self.values, self.outcomes, self.passed
  while outcomes[self.passed + 1] ~= nil and self:is_next(program.enrichers) and not is_in_vain() do
    local index = self.passed + 1
    local ok, result = outcomes[index], values[index]
    self.passed, outcomes[index], values[index] = index, nil, false
    if not (ok and rawequal(result, nil)) then self:pass(program, index, ok == true, result) end
  end
  return self.passed > first
end

---@param is_cut_short boolean its lanes may be in the middle of an event
function Enricher:reset(is_cut_short)
  self.started, self.passed = 0, 0
  if not is_cut_short then
    self.count = 0
    return
  end
  for i = 1, self.count do self.outcomes[i] = nil end
  for i, lane in ipairs(self.lanes) do self.idle[i], lane.thread = lane, nil end
  self:drop_from(0)
end

---@param program neap.Program
---@return boolean is_done
local function run_all(program)
  while not is_in_vain() do
    local has_moved, is_done = false, true
    for _, enricher in ipairs(program.enrichers) do
      enricher:start()
      has_moved = enricher:pass_on(program) or has_moved
      is_done = is_done and enricher.passed == enricher.count
    end
    if is_done then return not is_in_vain() end
    local lane = not (has_moved or is_in_vain()) and calls.wait() --[[@as neap.EnrichLane?]]
    if lane then
      lane.owner:enter(lane.index)
      run_lane(lane)
    end
  end
  return false
end

---Passes on all that the program's enrichers hold, so that those in a chain wait at the same time.
---@param program neap.Program
function Enricher.flush(program)
  if #program.enrichers == 0 then return end
  event.stage.runs_one_unit = true
  local ok, result = pcall(run_all, program)
  local is_done = ok and result
  event.stage.runs_one_unit = false
  if not is_done then calls.abandon() end
  for _, enricher in ipairs(program.enrichers) do enricher:reset(not is_done) end
  if not ok then error(result, 0) end
end

return Enricher
