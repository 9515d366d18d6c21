-- map_batch: holds the values that reach it, and maps them when the stretch of records has been read.
local C = require "neap.c"
local event = require "neap.event"
local options = require "neap.options"
local value = require "neap.value"

local tombstone = value.tombstone

---@class neap.Batcher
---@field node neap.Node
---@field forward neap.Forward
---@field wants_meta boolean
---@field values any[]
---@field keys (string|false)[]
---@field places integer[] under which the stage holds each value's position
---@field count integer
local Batcher = {}
Batcher.__index = Batcher

---@param node neap.Node
---@param forward neap.Forward
---@param wants_meta boolean
---@return neap.Batcher
function Batcher.new(node, forward, wants_meta)
  return setmetatable({
    node = node, forward = forward, wants_meta = wants_meta, values = {}, keys = {}, places = {}, count = 0,
  }, Batcher)
end

---@param item any
function Batcher:hold(item)
  local count = self.count + 1
  self.values[count], self.keys[count], self.count = item, event.key, count
  self.places[count] = C.stage_hold(event.stage)
end

---@param index integer
function Batcher:resume(index)
  event.key = self.keys[index]
  C.stage_resume(event.stage, self.places[index])
end

---Lets go of what the stage holds under this number and later ones.
---@param place integer
function Batcher:drop_from(place)
  while self.count > 0 and self.places[self.count] >= place do
    self.values[self.count], self.count = false, self.count - 1
  end
end

---@param first integer
---@param last integer
---@return any[] results one for each value that is no tombstone
function Batcher:call(first, last)
  local stage, values, metas, count = event.stage, value.array(), self.wants_meta and {} or nil, 0
  for i = first, last do
    if not rawequal(self.values[i], tombstone) then
      count = count + 1
      values[count] = self.values[i]
      self:resume(i)
      if metas then metas[count] = event.meta() end
    end
  end
  if count == 0 then return values end
  stage.step = self.node.id
  local results = self.node.f(values, metas)
  if type(results) ~= "table" then error("the function must return a list, not " .. options.describe(results), 0) end
  local complete = rawequal(results[count + 1], nil)
  for i = 1, count do complete = complete and not rawequal(results[i], nil) end
  if not complete then
    error(("the function must return as many results as it got values (%d), with false to drop one"):format(count), 0)
  end
  return results
end

function Batcher:flush()
  local forward, size = self.forward, self.node.given.count
  for first = 1, self.count, size do
    local last = math.min(first + size - 1, self.count)
    local results, taken = self:call(first, last), 0
    for i = first, last do
      local result = tombstone --[[@as any]]
      if not rawequal(self.values[i], tombstone) then
        taken = taken + 1
        result = results[taken]
      end
      self:resume(i)
      if result then forward(result) end
    end
  end
  self:drop_from(0)
end

return Batcher
