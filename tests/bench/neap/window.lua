-- Sums up each user's traffic by the minute.
local neap = require "neap"

local function add(traffic, request)
  traffic.requests = traffic.requests + 1
  traffic.bytes = traffic.bytes + request.bytes
  return traffic
end

local function report(traffic, meta)
  return { user = meta.key, start = meta.window_start, requests = traffic.requests, bytes = traffic.bytes }
end

neap.from(neap.file(neap.param "input"))
  :timestamp(function(request) return request.ts end)
  :key_by(function(request) return request.user end)
  :window { size = "1m", grace = "2s" }
  :reduce("traffic", { seed = { requests = 0, bytes = 0 }, add = add })
  :map(report)
  :to(neap.file(neap.param "out" .. "/traffic.jsonl"))
