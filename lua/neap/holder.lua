-- What the steps that work on many events at once share: they hold the values that reach them, until
-- the stretch of records has been read.
local C = require "neap.c"
local event = require "neap.event"

---@class neap.Holder
---@field node neap.Node
---@field forward neap.Forward
---@field values any[]
---@field keys (string|false)[]
---@field units integer[] from which they stem
---@field places integer[] under which the stage holds each value's position
---@field count integer
local Holder = {}

---@return table class with the methods below
function Holder.class()
  local class = { hold = Holder.hold, resume = Holder.resume, drop_from = Holder.drop_from }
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

---Lets go of what the stage holds under this number and later ones.
---@param place integer
function Holder:drop_from(place)
  while self.count > 0 and self.places[self.count] >= place do
    self.values[self.count], self.count = false, self.count - 1
  end
end

return Holder
