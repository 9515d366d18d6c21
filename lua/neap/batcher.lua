-- map_batch: holds the values that reach it, and maps them when the stretch of records has been read.
local Holder = require "neap.holder"
local event = require "neap.event"
local options = require "neap.options"
local value = require "neap.value"

local failed, tombstone = Holder.failed, value.tombstone

---@class neap.Batcher: neap.Holder
---@field wants_meta boolean
local Batcher = Holder.class()

---@param node neap.Node
---@param forward neap.Forward
---@param wants_meta boolean
---@return neap.Batcher
function Batcher.new(node, forward, wants_meta)
  local self = Holder.new(Batcher, node, forward)
  self.wants_meta = wants_meta
  return self
end

function Batcher:drop_failed()
  local values, keys, units, places, kept = self.values, self.keys, self.units, self.places, 0
  for i = 1, self.count do
    local item = values[i]
    values[i] = false
    if not failed[units[i]] then
      kept = kept + 1
      values[kept], keys[kept], units[kept], places[kept] = item, keys[i], units[i], places[i]
    end
  end
  self.count = kept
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

---@param program neap.Program
function Batcher:flush(program)
  local size = self.node.given.count
  if next(failed) ~= nil then self:drop_failed() end
  for first = 1, self.count, size do
    if Holder.is_in_vain() then break end
    local last = math.min(first + size - 1, self.count)
    local results, taken = self:call(first, last), 0
    for i = first, last do
      local result = tombstone --[[@as any]]
      if not rawequal(self.values[i], tombstone) then
        taken = taken + 1
        result = results[taken]
      end
      if result then self:pass(program, i, true, result) end
    end
  end
  self:drop_from(0)
end

return Batcher
