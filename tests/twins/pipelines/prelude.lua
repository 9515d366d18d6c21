-- What every pipeline starts with. A pipeline is { name, script }, and may also have:
--   tables   the stores that `neap get` must show as the twin has them
--   dead     the kinds of dead letter that the input must provoke
--   flushes  true if it emits what it holds at the end of every run
--   small    true if its state is too little to be evicted
return [[
neap.pipeline { checkpoint = "5ms", memory = neap.param("memory", "256MB") }

local events = neap.from(neap.file "in.jsonl"):timestamp(function(e) return e.at end)
local function keyed() return events:key_by(function(e) return e.key end) end
local GONE = neap.tombstone

local function with_deletions(stream)
  return stream:map(function(e) return e.gone and GONE or e end)
end

local function sides()
  local by = keyed():route(function(e) return e.side end, { "left", "right" })
  return with_deletions(by.left), with_deletions(by.right)
end

local function fail_if(condition, label)
  if condition then error("unlucky " .. label) end
end

-- A number that depends on every `n` folded into it, and on their order.
local function mix(hash, n)
  return ((hash or 0) * 31 + n) % 1000003
end

-- Changes the accumulator before it raises.
local function tally(total, e)
  total.count = (total.count or 0) + 1
  if e == GONE then
    total.last = nil
    return total
  end
  total.hash, total.last = mix(total.hash, e.id), e
  fail_if(e.bad and (total.count + e.n) % 3 > 0, e.id)
  return total
end

local function write(stream, timed)
  stream:flat_map(function(value, meta)
    local line = { key = meta.key, value = value == GONE and "deleted" or value }
    if timed then line.time, line.opens, line.shuts = meta.time, meta.window_start, meta.window_end end
    return { line }
  end):to(neap.file "out.jsonl")
end
]]
