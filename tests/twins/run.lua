-- The twins' engine: one thread hands each event down a graph of nodes, depth first.
-- An event is { value, key, time, line, window_start, window_end }.
local values = require "tests.twins.values"

local Run, Node, Store = {}, {}, {}
Run.__index, Node.__index, Store.__index = Run, Node, Store

function Run.new()
  return setmetatable({ nodes = {}, stores = {}, tables = {}, output = {}, dead = {}, time = -math.huge }, Run)
end

-- Runs one stage for one event, whole or not at all. Any error but those that the pipelines and
-- `refuse` raise is a mistake in the test.
function Run:attempt(action)
  local undo, effects = {}, {}
  self.undo, self.effects = undo, effects
  local ok, failure = pcall(action)
  if ok then
    for _, effect in ipairs(effects) do effect() end
    return
  end
  for index = #undo, 1, -1 do undo[index]() end
  self.dead[#self.dead + 1] = failure.refusal or failure:match "unlucky .*" or error(failure, 0)
end

-- Holds `effect` back until the stage has passed.
function Run:afterwards(effect)
  table.insert(self.effects, effect)
end

function Run.refuse(reason, event)
  error { refusal = ("%s at line %d"):format(reason, event.line) }
end

-- Moves time on, step by step. A node's own time is behind by as much as its inputs may be.
function Run:advance(time)
  if time <= self.time then return end
  self.time = time
  for _, node in ipairs(self.nodes) do
    node.time = time - node.lag
    if node.on_time then node.on_time() end
  end
end

-- A run has read all its input, and a later one may bring more.
function Run:pause()
  for _, node in ipairs(self.nodes) do
    if node.on_pause then node.on_pause() end
  end
end

-- `delay` is how far behind its own time the node's results can be.
function Run:node(inputs, delay)
  local node = setmetatable({ run = self, readers = {}, time = -math.huge, lag = 0, delay = delay or 0 }, Node)
  for _, input in ipairs(inputs) do node.lag = math.max(node.lag, input.lag + input.delay) end
  table.insert(self.nodes, node)
  return node
end

function Node:listen(reader)
  table.insert(self.readers, reader)
end

-- Passes on an event like `cause` with another value, and with whatever `changes` holds.
function Node:send(cause, value, changes)
  for _, reader in ipairs(self.readers) do
    local event = {}
    for name, member in pairs(cause) do event[name] = member end
    for name, member in pairs(changes or {}) do event[name] = member end
    event.value = values.copy(value)
    reader(event)
  end
end

-- Values by key. Only copies go in and out, and a failed stage takes its writes back.
function Run:store()
  local store = setmetatable({ run = self, rows = {} }, Store)
  table.insert(self.stores, store)
  return store
end

function Store:get(key)
  return values.copy(self.rows[key])
end

function Store:put(key, value)
  local old = self.rows[key]
  table.insert(self.run.undo, function() self.rows[key] = old end)
  self.rows[key] = values.copy(value)
end

-- The size of all state as JSON.
function Run:state_bytes()
  local bytes = 0
  for _, store in ipairs(self.stores) do
    for key, value in pairs(store.rows) do bytes = bytes + #key + #values.encode(value) end
  end
  return bytes
end

return Run
