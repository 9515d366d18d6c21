-- Groups each user's clicks into visits. Half an hour without a click ends a visit.
local neap = require "neap"

neap.from(neap.file "clicks.jsonl")
  :timestamp(function(click) return click.at end)
  :key_by(function(click) return click.user end)
  :window { gap = "30m", grace = "1h" } -- phones that were offline report up to an hour late
  :reduce("visits", {
    seed = 0,
    add = function(clicks) return clicks + 1 end,
    merge = function(earlier, later) return earlier + later end, -- a late click can join two visits
  })
  :map(function(clicks, meta)
    return {
      user = meta.key,
      start = neap.time.format(meta.window_start),
      minutes = (meta.window_end - meta.window_start) / 60000 - 30, -- a session ends `gap` after its last event
      clicks = clicks,
    }
  end)
  :to(neap.file("out/visits.csv", { columns = { "user", "start", "minutes", "clicks" } }))
