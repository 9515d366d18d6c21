-- What the specs of queues share: a workspace whose commands all use the data directory "data".
local assert = require "luassert"
local json = require "cjson"
local process = require "tests.support.process"
local Workspace = require "tests.support.workspace"

local Queues = {}
Queues.__index = Queues

function Queues.new()
  return setmetatable({ space = Workspace.new() }, Queues)
end

function Queues:close()
  self.space:close()
end

function Queues:start(arguments, options)
  return self.space:start(arguments .. " --data data", options)
end

function Queues:try(arguments, stdin)
  return self:start(arguments, { stdin = stdin }).finish()
end

-- The output of a command that must succeed.
function Queues:neap(arguments, stdin)
  local result = self:try(arguments, stdin)
  assert.are.equal(0, result.status, arguments .. ": " .. result.err)
  return result.out
end

-- The same, for one that prints JSON Lines.
function Queues:decoded(arguments, stdin)
  local values = {}
  for line in self:neap(arguments, stdin):gmatch "[^\n]+" do values[#values + 1] = json.decode(line) end
  return values
end

function Queues:run(name, body, flags)
  self.space:script(body, name .. ".lua")
  return self:neap(("run %s.lua %s"):format(name, flags or ""))
end

-- Puts an event for each word, and gives all the queue's envelopes.
function Queues:put(queue, words)
  self:neap("queue put " .. queue, (words:gsub(" ", "\n")))
  return self:read(queue)
end

function Queues:read(queue, flags)
  return self:decoded(("queue read %s %s"):format(queue, flags or ""))
end

-- The payloads as they are printed, with a space between them.
function Queues:payloads(queue, flags)
  local texts = {}
  for line in self:neap(("queue read %s %s"):format(queue, flags or "")):gmatch "[^\n]+" do
    texts[#texts + 1] = line:match ',"payload[^"]*":(.*)}$'
  end
  return table.concat(texts, " ")
end

-- The queue's line of `neap queue list`, or nil.
function Queues:listed(queue)
  for line in self:try("queue list --json").out:gmatch "[^\n]+" do
    local one = json.decode(line)
    if one.name == queue then return one end
  end
end

function Queues:await_events(queue, count)
  process.await(("%d events in %s"):format(count, queue), function()
    local one = self:listed(queue)
    return one and one.events >= count
  end)
end

return Queues
