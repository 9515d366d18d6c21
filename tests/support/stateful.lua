-- What the specs of state share: a script over a growing in.jsonl, whose runs share a data directory.
local assert = require "luassert"
local Workspace = require "tests.support.workspace"
local reading = require "tests.support.reading"

-- On one line, so that a script's line numbers stay its own. `keyed` has the key `k`; `timed` also has
-- the time `t`; `rows` has the values `v`, and deletes where there is none. `show` prints key=value.
local PRELUDE = ([[
  local input = neap.from(neap.file("in.jsonl", { idle = neap.param("idle", "30s") }))
  local function keyed() return input:key_by(function(e) return e.k end) end
  local function timed() return keyed():timestamp(function(e) return e.t end, { unit = "ms" }) end
  local function rows(side)
    return keyed():filter(function(e) return e.side == side end):map(function(e) return e.v or neap.tombstone end)
  end
  local function count(_, state) state.n = (state.n or 0) + 1 return state.n end
  local COUNT = { seed = 0, add = function(n) return n + 1 end }
  local function sum(store)
    store = store or {}
    store.seed, store.add, store.sub = 0, function(a, b) return a + b end, function(a, b) return a - b end
    return store
  end
  local function show(stream)
    stream:flat_map(function(value, meta)
      return { (meta.key or "") .. "=" .. (value == neap.tombstone and "gone" or neap.json.encode(value)) }
    end):to(neap.stdout { format = "lines" })
  end
]]):gsub("\n", " ")

local Stateful = {}
Stateful.__index = Stateful

local function words(text)
  return (text:gsub("\n$", ""):gsub("\n", " "))
end

function Stateful.new()
  local self = setmetatable({ space = Workspace.new() }, Stateful)
  self.space:write("in.jsonl", "")
  return self
end

function Stateful:close()
  self.space:close()
end

function Stateful:script(body)
  self.space:script(PRELUDE .. body)
end

-- Appends an event for each word: JSON, or else "key", "key=value", "side:key=value" or "key@time".
function Stateful:feed(text)
  local lines = {}
  for word in text:gmatch "%S+" do
    local key, value = word:match "^%a*:([^=@]*)" or word:match "^[^=@]*", word:match "=(.*)"
    local side, time = word:match "^(%a+):", not value and word:match "@(.*)"
    lines[#lines + 1] = word:find "^{" and word .. "\n" or ('{"k":"%s"%s%s%s}\n'):format(
      key, value and ',"v":' .. value or "", side and ',"side":"' .. side .. '"' or "", time and ',"t":' .. time or "")
  end
  self.space:append("in.jsonl", table.concat(lines))
end

-- Feeds the events and runs to their end. The output has spaces for line ends.
function Stateful:run(events, flags)
  self:feed(events)
  local result = self.space:neap("run p.lua " .. (flags or "--data data"))
  result.out = words(result.out)
  return result
end

-- The output of a run that must end with no error and no dead letter.
function Stateful:output(events, flags)
  local result = self:run(events, flags)
  assert.equal(0, result.status, result.err)
  return result.out
end

-- The log of a run that must end with this status.
function Stateful:log(status, events, flags)
  local result = self:run(events, flags)
  assert.equal(status, result.status, result.err)
  return result.err
end

function Stateful:follow(flags)
  return reading.watch(self.space:start("run p.lua --data data --follow " .. (flags or "")))
end

-- What `neap get` prints, or nil and its log if it fails with status 1.
function Stateful:get(arguments)
  local result = self.space:neap("get p " .. arguments .. " --data data")
  if result.status == 1 then return nil, result.err end
  assert.equal(0, result.status, result.err)
  return words(result.out)
end

function Stateful:dead_letters()
  local letters = {}
  for line in self.space:neap("dead list p --data data").out:gmatch "[^\n]+" do
    letters[#letters + 1] = require("cjson").decode(line)
  end
  return letters
end

return Stateful
