-- What the specs of the Kafka source share.
local Kafka = require "tests.support.kafka"
local process = require "tests.support.process"
local Workspace = require "tests.support.workspace"

local Rig = {}
Rig.__index = Rig

-- A function gives the text that stands for it.
local function spell(value)
  if type(value) == "function" then return value() end
  if type(value) ~= "table" then return type(value) == "string" and ("%q"):format(value) or tostring(value) end
  local parts = {}
  for key, item in pairs(value) do parts[#parts + 1] = ("[%s] = %s"):format(spell(key), spell(item)) end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

-- The text of a source. Unless `options` says otherwise, its group is the test's own.
function Rig:source(topic, options)
  local all = { brokers = self.kafka.address, group = self.group }
  for name, value in pairs(options or {}) do all[name] = value or nil end
  return ("neap.kafka(%s, %s)"):format(spell(topic), spell(all))
end

-- Writes p.lua, which takes the source through `steps` to out.jsonl.
function Rig:script(topic, options, steps)
  self.space:script(("neap.from(%s)%s:to(neap.file 'out.jsonl')"):format(self:source(topic, options), steps or ""))
end

function Rig:lines()
  local lines = {}
  for line in (self.space:read "out.jsonl" or ""):gmatch "([^\n]*)\n" do lines[#lines + 1] = line end
  return lines
end

function Rig:sorted_lines()
  local lines = self:lines()
  table.sort(lines)
  return lines
end

function Rig:await_lines(count)
  process.await(count .. " lines", function() return #self:lines() >= count end)
  return self:lines()
end

-- Runs p.lua, which must succeed, and gives the lines of out.jsonl.
function Rig:run(arguments)
  local result = self.space:neap("run p.lua " .. (arguments or ""))
  assert(result.status == 0, result.err)
  return self:lines()
end

-- Runs p.lua, which must end with this status (1), and gives its log.
function Rig:fail(arguments, status)
  local result = self.space:neap("run p.lua " .. (arguments or ""))
  assert(result.status == (status or 1), ("status %d: %s"):format(result.status, result.err))
  return result.err
end

-- `hooks` has setup, teardown, before_each and after_each. `start` gives the broker (the shared one).
return function(hooks, start)
  local rig = setmetatable({}, Rig)
  hooks.setup(function() rig.kafka = (start or Kafka.shared)() end)
  hooks.teardown(function() rig.kafka:close() end)
  hooks.before_each(function() rig.space, rig.group = Workspace.new(), rig.kafka:name() end)
  hooks.after_each(function() rig.space:close() end)
  return rig
end
