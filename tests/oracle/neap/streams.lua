-- Topologies that end in a stream. The twin of java/Streams.java.
local neap = require "neap"
local f = require "functions"
local job = require "job"
local tables = require "tables"

local kind = job.settings.kind

local function rekeyed(table)
  return table:to_stream(function(value, meta) return value == neap.tombstone and meta.key or f.group(value) end)
end

local function look_up(stream, table)
  return stream[kind](stream, table, f.pair)
end

local function join()
  local left, right = job.stream "left", job.stream "right"
  local options = { name = "pairs", within = job.duration "within", grace = job.duration "grace" }
  return left[kind](left, right, f.pair, options)
end

local function with_bounds(list, meta)
  return ("%d..%d %s"):format(meta.window_start, meta.window_end, list)
end

local function concatenate(earlier, later)
  return earlier .. later
end

local function window(stream)
  local duration, settings = job.duration, job.settings
  return stream
    :window { size = duration "size", every = duration "every", gap = duration "gap", grace = duration "grace" }
    :reduce("lists", { seed = "", add = f.append, merge = settings.gap and concatenate, updates = settings.updates })
    :map(with_bounds)
end

-- The last step of a chain: windows of one second.
local function second(stream, grace)
  return stream:window { size = "1s", grace = grace }:reduce("second", { seed = "", add = f.append }):map(with_bounds)
end

local function total_by_letter(stream)
  return tables.stream_total(stream:key_by(f.letter)):to_stream()
end

return {
  ["to_stream with new keys"] = function() return rekeyed(job.table "left") end,
  ["stream-table join"] = function() return look_up(job.stream "left", job.table "right") end,
  ["stream-stream join"] = join,
  window = function() return window(job.stream "left") end,

  ["filter, stream-table join"] = function() return look_up(job.stream "left", job.table("right"):filter(f.passes)) end,
  ["group, stream-table join"] = function()
    return look_up(job.stream "left", tables.total(job.table("right"):group_by(f.group)))
  end,
  ["stream-table join, reduce"] = function() return total_by_letter(look_up(job.stream "left", job.table "right")) end,
  ["to_stream, to_table"] = function() return rekeyed(job.table "left"):to_table("again"):to_stream() end,
  ["table, window"] = function() return window(job.table("left"):filter(f.passes):to_stream()) end,
  ["window, window"] = function() return second(window(job.stream "left"):key_by(f.letter), "0s") end,
  ["window, reduce"] = function() return total_by_letter(window(job.stream "left")) end,
  ["stream-stream join, window"] = function() return second(join(), "1m") end,
}
