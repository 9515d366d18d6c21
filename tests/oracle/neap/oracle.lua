-- Runs the topology that job.json names over input.jsonl, and prints each result's key, value and time.
local neap = require "neap"
local job = require "job"
local streams = require "streams"
local tables = require "tables"

local name = job.settings.topology
local results = streams[name] and streams[name]() or tables.topologies[name]():to_stream()

results
  -- Unlike map, flat_map is also called for deletions.
  :flat_map(function(value, meta)
    return { ("%s\t%s\t%d"):format(meta.key, value == neap.tombstone and "(deleted)" or value, meta.time) }
  end)
  :to(neap.stdout { format = "lines" })
