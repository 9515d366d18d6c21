-- What the steps that work on many events at once share: they hold the values that reach them, until
-- the stretch of records has been read.
local C = require "neap.c"
local event = require "neap.event"
local failure = require "neap.failure"
local mistake = require "neap.mistake"

---@class neap.Holder
---@field node neap.Node
---@field forward neap.Forward
---@field values any[]
---@field keys (string|false)[]
---@field units integer[] from which they stem
---@field places integer[] under which the stage holds each value's position
---@field count integer
local Holder = {
  ---@type table<integer, boolean> the units of this stretch that are dead letters
  failed = {},
}
local failed, catch = Holder.failed, mistake.catch

function Holder.begin_stretch()
  for unit in next, failed do failed[unit] = nil end
end

---The stretch is then taken back or given up, so no more of it need be done.
---@return boolean
function Holder.is_in_vain()
  local state = event.stage.task.state
  return state == C.TASK_NEEDS_TURN or state == C.TASK_ABANDONED
end

---@return table class with the methods below
function Holder.class()
  local class = { hold = Holder.hold, resume = Holder.resume, pass = Holder.pass, drop_from = Holder.drop_from }
  class.__index = class
  return class
end

---@param class table
---@param node neap.Node
---@param forward neap.Forward
---@return any
function Holder.new(class, node, forward)
  return setmetatable({ node = node, forward = forward, values = {}, keys = {}, units = {}, places = {}, count = 0 },
    class)
end

---@param item any
function Holder:hold(item)
  local count, stage = self.count + 1, event.stage
  self.values[count], self.keys[count], self.units[count], self.count = item, event.key, stage.unit, count
  self.places[count] = C.stage_hold(stage)
end

---Makes a value's event the current one.
---@param index integer
function Holder:resume(index)
  event.key = self.keys[index]
  C.stage_resume(event.stage, self.places[index])
end

---Passes on a value's result, or with `ok` false reports its error. A failure takes back that unit alone,
---so what the others have asked of services is not asked again.
---@param program neap.Program
---@param index integer
---@param ok boolean
---@param result any
function Holder:pass(program, index, ok, result)
  local stage, unit = event.stage, self.units[index]
  if failed[unit] then return end
  self:resume(index)
  stage.step = self.node.id
  C.stage_keep(stage)
  if ok then ok, result = xpcall(self.forward, catch, result) end
  if ok then return end
  failed[unit] = true
  if C.stage_take_back_unit(stage) then return failure.report_unit(program, result) end
  self:resume(index)
  mistake.raise_again(result)
end

---Lets go of what the stage holds under this number and later ones.
---@param place integer
function Holder:drop_from(place)
  while self.count > 0 and self.places[self.count] >= place do
    self.values[self.count], self.count = false, self.count - 1
  end
end

return Holder
