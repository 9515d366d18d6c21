-- Runs a pipeline's script on the twins, by giving it another `neap` module. It knows the steps
-- that tests/twins/pipelines uses: one source, timed by the first step, and one sink.
local Run = require "tests.twins.run"
local streams = require "tests.twins.streams"
local tables = require "tests.twins.tables"
local values = require "tests.twins.values"
local windows = require "tests.twins.windows"

local Stream, Table = {}, {}
Stream.__index, Table.__index = Stream, Table

local function as(class, node)
  return setmetatable({ node = node }, class)
end

local function offer(class, result, steps, names)
  for _, name in ipairs(names) do
    class[name] = function(self, ...) return as(result, steps[name](self.node, ...)) end
  end
end

offer(Stream, Stream, streams, { "map", "filter", "flat_map", "key_by", "process", "dedupe", "batch", "enrich" })
offer(Stream, Table, tables, { "to_table", "reduce" })
offer(Table, Table, tables, { "filter", "map", "process" })

for name, lonely in pairs { join = {}, left_join = { left = true }, outer_join = { left = true, right = true } } do
  Stream[name] = function(self, other, f, options)
    if getmetatable(other) == Table then return as(Stream, tables.look_up(self.node, other.node, f, lonely)) end
    return as(Stream, windows.join(self.node, other.node, f, options, lonely))
  end
  Table[name] = function(self, other, f, options)
    return as(Table, tables.join(self.node, other.node, f, options or {}, lonely))
  end
end

function Stream:timestamp(f)
  self.node.run.timestamp = f
  return self
end

function Stream:route(f, names)
  local branches = {}
  for _, name in ipairs(names) do
    branches[name] = self:filter(function(value, meta) return f(value, meta) == name end)
  end
  return branches
end

function Stream:window(shape)
  return { reduce = function(_, _, options) return as(Stream, windows.reduce(self.node, shape, options)) end }
end

function Stream:to()
  local run = self.node.run
  self.node:listen(function(event)
    run:afterwards(function() table.insert(run.output, values.encode(event.value)) end)
  end)
end

function Table:group_by(f)
  return { reduce = function(_, name, options) return as(Table, tables.group(self.node, f, name, options)) end }
end

function Table:to_stream(f)
  local stream = as(Stream, self.node)
  return f and stream:key_by(f) or stream
end

local function load_script(script, run, source)
  local neap = {
    tombstone = values.tombstone,
    pipeline = function() end,
    file = function() end,
    http = function() return { get = function(_, path) return { body = "item " .. path:match "[^/]*$" } end } end,
    param = function(_, default) return default end,
    from = function() return as(Stream, source) end,
    emit = function(value) run.emit(value) end,
    timer = function(time, id) run.set_timer(id, time) end,
    cancel = function(id) run.set_timer(id, nil) end,
  }
  setfenv(assert(loadstring(script, "=script")), setmetatable({ neap = neap }, { __index = _G }))()
end

local model = {}

-- What a run with --final must leave: `output` and `dead` as lists, and `tables` by name.
-- `written[n]` is how much of the output is due after n events, and `state_bytes` is the size of
-- the state after the last. `pauses` is the set of lines after which an earlier run ends.
function model.run(script, events, pauses)
  local run = Run.new()
  local source = run:node {}
  load_script(script, run, source)

  local written = {}
  for line, value in ipairs(events) do
    local time = run.timestamp(value)
    run:advance(time)
    run:attempt(function() source:send({ line = line, time = time }, value) end)
    if pauses and pauses[line] then run:pause() end
    written[line] = #run.output
  end
  local state_bytes = run:state_bytes()
  run:advance(math.huge)
  return { output = run.output, dead = run.dead, tables = run.tables, written = written, state_bytes = state_bytes }
end

return model
