local neap = require "neap"

local api = neap.http(neap.param "url")
local delay = neap.param("ms", 0)
local query = delay > 0 and "?ms=" .. delay or ""

local events = neap.from(neap.file(neap.param "input"))
if neap.param("keyed", false) then
  events = events:key_by(function(e) return e.id % 1000 end):process("counts", function(e, state)
    state.count = (state.count or 0) + 1
    return e
  end)
end

events:enrich(function(e)
  e.name = neap.json.decode(api:get("/item/" .. e.id .. query).body).name
  return e
end, { concurrency = neap.param("concurrency", 64) }):to(neap.file "out.jsonl")
