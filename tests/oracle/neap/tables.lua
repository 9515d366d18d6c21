-- Topologies that end in a table. The twin of java/Tables.java.
local neap = require "neap"
local f = require "functions"
local job = require "job"

local kind = job.settings.kind
local joiner = job.settings.deleting and f.pair_or_nil or f.pair

local function total(groups, name)
  return groups:reduce(name or "total", { seed = "seed", add = f.add, sub = f.sub })
end

local function count(groups)
  return groups:reduce("count", { seed = 0, add = function(n) return n + 1 end, sub = function(n) return n - 1 end })
end

local function stream_total(stream)
  return stream:reduce("stream total", { seed = "seed", add = f.add })
end

local function join(left, right, name)
  return left[kind](left, right, joiner, { name = name or "joined" })
end

local function foreign_join(left, right, pointer, name)
  return left[kind](left, right, joiner, { on = pointer, name = name or "joined" })
end

local function process(table)
  return table:process("processed", function(value, state)
    state.history = f.add(state.history or "", value)
    return f.mark_or_nil(state.history)
  end)
end

local function by_value(side)
  return job.table(side):group_by(f.group)
end

local topologies = {
  to_table = function() return job.table "left" end,
  filter = function() return job.table("left"):filter(f.passes) end,
  map = function() return job.table("left"):map(f.mark_or_nil) end,
  process = function() return process(job.table "left") end,
  join = function() return join(job.table "left", job.table "right") end,
  ["foreign join"] = function() return foreign_join(job.table "left", job.table "right", f.pointer) end,
  ["stream reduce"] = function() return stream_total(job.stream "left") end,
  ["stream reduce without seed"] = function() return job.stream("left"):reduce("total", { add = f.add }) end,
  group = function() return total(by_value "left") end,
  ["group without seed"] = function() return by_value("left"):reduce("total", { add = f.add, sub = f.sub }) end,
}

topologies["group with new values"] = function()
  return total(job.table("left"):group_by(function(value, meta) return f.pointer(value), meta.key .. "=" .. value end))
end

topologies["group deleted by sub"] = function()
  return job.table("left")
    :group_by(function(value, meta) return f.pointer(value), meta.key end)
    :reduce("members", { seed = "", add = f.append, sub = f.remove_or_delete })
end

topologies["group deleted by add"] = function()
  local function add(sum, value) return f.mark_or_nil(f.add(sum, value)) or neap.tombstone end
  return by_value("left"):reduce("total", { seed = "seed", add = add, sub = f.sub })
end

topologies["filter, join, group"] = function()
  return total(join(job.table("left"):filter(f.passes), job.table("right"):filter(f.passes)):group_by(f.group))
end

topologies["map, process, filter"] = function()
  return process(job.table("left"):map(f.mark_or_nil)):filter(f.passes)
end

topologies["join, join"] = function()
  return join(join(job.table "left", job.table "right", "first"), job.table "third")
end

topologies["group, group"] = function()
  return total(total(by_value "left", "first"):group_by(f.letter))
end

topologies["group, join"] = function()
  return join(total(by_value "left"), job.table "right")
end

topologies["stream reduce, group"] = function()
  return total(stream_total(job.stream "left"):group_by(f.group))
end

topologies["group, foreign join"] = function()
  return foreign_join(job.table "left", total(by_value "right"), f.pointer)
end

topologies["foreign join, foreign join"] = function()
  local first = foreign_join(job.table "left", job.table "right", f.pointer, "first")
  return foreign_join(first, job.table "third", f.pointer)
end

-- Rows of one group never point at the same row, so the order of rejoining cannot show.
topologies["foreign join, group"] = function()
  local left = job.table("left"):map(function(value, meta) return meta.key .. value end)
  local function pointer(value) return (f.passes(value) and "a" or "b") .. value:sub(2, 2) end
  return total(foreign_join(left, job.table "right", pointer):group_by(f.letter))
end

topologies["foreign join, count"] = function()
  return count(job.table("left")
    :join(job.table "right", function(_, right) return right end, { on = f.pointer })
    :group_by(f.group))
end

topologies["stream reduce, count"] = function()
  return count(stream_total(job.stream "left"):group_by(function() return "a" end))
end

topologies["join with itself"] = function()
  local table = job.table "left"
  return join(table:filter(f.passes), table:map(f.mark_or_nil))
end

return { topologies = topologies, total = total, stream_total = stream_total }
