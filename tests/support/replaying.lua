-- A script that can be broken and mended, and the comparison of a replay with a run that never failed.
local assert = require "luassert"
local cjson = require "cjson"
local Workspace = require "tests.support.workspace"

-- On one line. `trip` raises for the events that it is told of, while the script is broken. `show`
-- writes a value with its meta.
local PRELUDE = ([[
  local broken = neap.param("broken", false)
  local function trip(is_unlucky) if broken and is_unlucky then error "unlucky" end end
  local function input() return neap.from(neap.file "in.jsonl") end
  local function keyed() return input():key_by(function(e) return e.k end) end
  local function timed() return keyed():timestamp(function(e) return e.t end, { unit = "ms" }) end
  local function pass(e) return e end
  local function show(stream, name)
    stream:flat_map(function(value, meta)
      local time = meta.time < 1e12 and meta.time or nil
      return { { value = value, key = meta.key, time = time, from = meta.window_start, to = meta.window_end,
        file = meta.partition, line = meta.line, source = meta.source } }
    end):to(neap.file(neap.param("out", "out") .. "/" .. (name or "main") .. ".jsonl"))
  end
]]):gsub("\n", " ")

local Replaying = {}
Replaying.__index = Replaying

-- Line n is {"n":n,"k":KEY,"t":TIME}, over seven keys and a tenth of a second apart.
function Replaying.events(first, last)
  local lines = {}
  for n = first, last do lines[#lines + 1] = ('{"n":%d,"k":"k%d","t":%d}\n'):format(n, n % 7, n * 100) end
  return table.concat(lines)
end

function Replaying.new(count)
  local self = setmetatable({ space = Workspace.new() }, Replaying)
  self.space:write("in.jsonl", Replaying.events(1, count))
  return self
end

function Replaying:close()
  self.space:close()
end

function Replaying:script(body)
  self.space:script(PRELUDE .. body)
end

-- Gives the log of a run that must end with this status.
function Replaying:run(status, flags)
  local result = self.space:neap("run p.lua --data data " .. flags)
  assert.equal(status, result.status, result.err)
  return result.err
end

function Replaying:letters()
  local listed, letters = self.space:neap "dead list p --data data", {}
  assert.equal(0, listed.status, listed.err)
  for line in listed.out:gmatch "[^\n]+" do letters[#letters + 1] = cjson.decode(line) end
  return letters
end

-- One member of each letter, with spaces between.
function Replaying:each(member)
  local found = {}
  for i, letter in ipairs(self:letters()) do found[i] = tostring(letter[member]) end
  return table.concat(found, " ")
end

-- Every line of every file in a directory, with the file's name, sorted.
function Replaying:lines(directory)
  return self.space:shell(("cd %s && grep -ar '' . | LC_ALL=C sort"):format(directory))
end

-- The lines that the script writes if it is right from the start.
function Replaying:expected(flags)
  self.space:shell "rm -rf right right-data"
  local result = self.space:neap("run p.lua --data right-data --set out=right " .. (flags or "--final"))
  assert.equal(0, result.status, result.err)
  return self:lines "right"
end

return Replaying
