-- The settings and inputs of the topology under construction. The twin of java/Job.java.
local neap = require "neap"

local job = { settings = neap.json.decode(neap.read_file "job.json") }

-- All sides share one file, because a finite run would read several one after another.
local events = neap.from(neap.file "input.jsonl"):timestamp(function(event) return event.time end)

function job.stream(side)
  return events
    :filter(function(event) return event.side == side end)
    :key_by(function(event) return event.key end)
    :map(function(event) return event.value or neap.tombstone end)
end

function job.table(side)
  return job.stream(side):to_table(side)
end

function job.duration(name)
  return job.settings[name] and job.settings[name] .. "ms"
end

return job
