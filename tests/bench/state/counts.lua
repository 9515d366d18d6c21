-- Counts the events of each key, and reports a key whenever it comes again.
local neap = require "neap"

neap.pipeline { memory = neap.param "memory" }

neap.from(neap.file(neap.param "input"))
  :key_by(function(event) return event.key end)
  :reduce("visits", { seed = 0, add = function(count) return count + 1 end })
  :to_stream()
  :filter(function(count) return count > 1 end)
  :map(function(count, meta) return { key = meta.key, count = count } end)
  :to(neap.file(neap.param "out" .. "/counts.jsonl"))
