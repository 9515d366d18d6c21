-- Pipelines to crash, their input, and the comparison with an undisturbed run.
local assert = require "luassert"
local process = require "tests.support.process"
local Workspace = require "tests.support.workspace"

local trial = {}
local Trial = {}
Trial.__index = Trial

trial.SEED = tonumber(os.getenv "NEAP_SEED") or 1
trial.KILLED = 128 + 9

local PRELUDE = [[
neap.pipeline { checkpoint = "5ms", memory = "1MB" }
local events = neap.from(neap.file "in.jsonl"):map(function(e)
  if e.id % 97 == 0 then error("unlucky " .. e.id) end
  return e
end)
]]

trial.SINKS = {
  routes = [[
    local by = events:route(function(e) return e.kind end, { "a", "b", "c" })
    by.a:to(neap.file "out/a.jsonl")
    by.b:to(neap.file "out/b.csv")
    by.c:to(neap.file "out/deep/c.json")
  ]],
  compression = [[
    events:to(neap.file "out/all.csv.gz"):to(neap.file "out/all.json.zst")
  ]],
  rolling = [[
    events:to(neap.file("out/piece.jsonl", { roll = { bytes = "16KB" } }))
    events:to(neap.file("out/packed.json.gz", { roll = { bytes = "600KB" } }))
  ]],
  computed = [[
    events:to(neap.file(function(e)
      return ("%s/%d.%s"):format(e.kind, e.group, e.group == 0 and "jsonl.zst" or e.group < 9 and "csv" or "json")
    end, { dir = "out/by", name = "groups" }))
    events:to(neap.file(function(e) return e.kind .. ".csv" end,
      { dir = "out/rolled", name = "kinds", roll = { bytes = "100KB" } }))
  ]],
}

-- One batch changes more of this state than the memory limit holds. A change made twice would show.
trial.STATE = [[
  events:key_by(function(e) return e.id % 900 end):process("history", function(e, state)
    state.count, state.ballast = (state.count or 0) + 1, e.text:rep(30)
    return { e.id, state.count }
  end):to(neap.file "out/history.jsonl")
]]

-- Lines of about 90 bytes. Some are not JSON, and later ones lack a member that the first ones have,
-- so a run that inferred its columns anew would show.
function trial.input(first, last)
  local lines = {}
  math.randomseed(trial.SEED + first)
  for id = first, last do
    local note = (id < 500 or id % 5 == 0) and (',"note":"say \\"%d\\", é"'):format(id) or ""
    lines[#lines + 1] = id % 1013 == 0 and '{"id":' .. id .. ",oops}\n"
      or ('{"id":%d,"kind":"%s","group":%d,"text":"%s"%s}\n'):format(
        id, string.char(96 + math.random(3)), math.random(0, 15), ("%x"):format(math.random(1e9)):rep(5), note)
  end
  return table.concat(lines)
end

function trial.new(sinks)
  local self = setmetatable({ space = Workspace.new() }, Trial)
  self.space:script(PRELUDE .. sinks)
  return self
end

function Trial:close()
  self.space:close()
end

function Trial:start(workers, fault, flags)
  return self.space:start(("run p.lua --data data --workers %d %s"):format(workers, flags or ""),
    { env = { NEAP_FAULT = fault } })
end

function trial.assert_finished(result)
  assert(result.status == 0 or result.status == 3, ("status %d: %s"):format(result.status, result.err))
end

-- Every output by name, decompressed, and the dead letters. It then clears the way for a fresh run.
function Trial:take_results()
  local space = self.space
  local results = {}
  space:shell "find out -name '*.gz' -exec gzip -d {} + && find out -name '*.zst' -exec zstd -dq --rm {} +"
  for name in space:shell("find out -type f"):gmatch "[^\n]+" do results[name] = space:read(name) end
  local dead = space:neap "dead list p --data data"
  assert.are.equal(0, dead.status, dead.err)
  results["dead letters"] = dead.out:gsub('({"id":%d+,)"time":%d+,', "%1")
  space:shell "rm -r out data"
  return results
end

function Trial:run_undisturbed()
  trial.assert_finished(self:start(1).finish())
  self.expected = self:take_results()
  assert.truthy(self.expected["dead letters"]:find("unlucky 97", 1, true))
end

local function difference(expected, found)
  if not (expected and found) then return found and "should not exist" or "is missing" end
  local at = 1
  while expected:byte(at) == found:byte(at) do at = at + 1 end
  return ("has %d bytes for %d; from byte %d it has %q for %q"):format(
    #found, #expected, at, found:sub(at, at + 60), expected:sub(at, at + 60))
end

function Trial:assert_undisturbed(story)
  local results = self:take_results()
  for _, names in ipairs { self.expected, results } do
    for name in pairs(names) do
      if self.expected[name] ~= results[name] then
        error(("%s %s (NEAP_SEED=%d; %s)"):format(
          name, difference(self.expected[name], results[name]), trial.SEED, story), 2)
      end
    end
  end
end

function trial.all_sinks()
  local sinks = trial.SINKS
  return sinks.routes .. sinks.compression .. sinks.rolling .. sinks.computed
end

-- Feeds chunks to a following run of the `rolling` sinks, and gives how many it fed before the run
-- ended. A piece gets its name only after a commit, so each chunk is seen to take one at least.
function Trial:feed(child, chunks, from, to)
  for index = from, to do
    self.space:append("in.jsonl", chunks[index])
    local first_id = tonumber(chunks[index]:match '^{"id":(%d+)')
    local piece = 1
    process.await("a commit", function()
      local text = self.space:read(("out/piece-%09d.jsonl"):format(piece))
      if text then piece = piece + 1 end
      return child:poll() or text and tonumber(text:match '^{"id":(%d+)') >= first_id
    end)
    if child:poll() then return index end
  end
  return to
end

function trial.chunks(count)
  local chunks = {}
  for index = 1, count do chunks[index] = trial.input(index * 600 - 599, index * 600) end
  return chunks
end

-- The fault points whose names match the pattern or, with `others`, the rest.
function trial.points(pattern, others)
  local header = assert(io.open "server/base/fault.h")
  local points = {}
  for name in header:read("*a"):gmatch 'X%([%u%d_]+,[%s\\]*"([^"]+)"%)' do
    if (name:find(pattern) == nil) == (others == true) then points[#points + 1] = name end
  end
  header:close()
  assert(#points > 0, "fault.h lists no such points")
  return points
end

return trial
