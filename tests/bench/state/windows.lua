-- Counts and sums each key's events by the minute.
local neap = require "neap"

neap.pipeline { memory = neap.param "memory" }

local function add(sum, event)
  sum.events = sum.events + 1
  sum.total = sum.total + event.amount
  return sum
end

local function report(sum, meta)
  return { key = meta.key, start = meta.window_start, events = sum.events, total = sum.total }
end

neap.from(neap.file(neap.param "input"))
  :timestamp(function(event) return event.ts end)
  :key_by(function(event) return event.key end)
  :window { size = "1m" }
  :reduce("sums", { seed = { events = 0, total = 0 }, add = add })
  :map(report)
  :to(neap.file(neap.param "out" .. "/windows.jsonl"))
