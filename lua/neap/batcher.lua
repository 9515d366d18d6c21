-- map_batch: holds the values that reach it, and maps them when the stretch of records has been read.
local event = require "neap.event"
local options = require "neap.options"
local value = require "neap.value"

local tombstone = value.tombstone

---@class neap.Batcher
---@field node neap.Node
---@field forward neap.Forward
---@field wants_meta boolean
---@field values any[]
---@field records integer[] the record that each value came from
---@field count integer
local Batcher = {}
Batcher.__index = Batcher

---@param node neap.Node
---@param forward neap.Forward
---@param wants_meta boolean
---@return neap.Batcher
function Batcher.new(node, forward, wants_meta)
  return setmetatable(
    { node = node, forward = forward, wants_meta = wants_meta, values = {}, records = {}, count = 0 }, Batcher)
end

---@param item any
function Batcher:hold(item)
  local count = self.count + 1
  self.values[count], self.records[count], self.count = item, event.stage.record, count
end

---Lets go of what this record and later ones gave.
---@param record integer
function Batcher:drop_from(record)
  while self.count > 0 and self.records[self.count] >= record do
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
      stage.record, values[count] = self.records[i], self.values[i]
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
  local stage, forward, size = event.stage, self.forward, self.node.count
  for first = 1, self.count, size do
    local last = math.min(first + size - 1, self.count)
    local results, taken = self:call(first, last), 0
    for i = first, last do
      local result = tombstone --[[@as any]]
      if not rawequal(self.values[i], tombstone) then
        taken = taken + 1
        result = results[taken]
      end
      stage.record = self.records[i]
      if result then forward(result) end
    end
  end
  self:drop_from(0)
end

return Batcher
