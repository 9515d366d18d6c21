-- Streams: the methods with which a script builds its graph. lua/neap/steps.lua runs the steps.
local graph = require "neap.graph"
local handles = require "neap.handles"
local options = require "neap.options"
local steps = require "neap.steps"
local terminals = require "neap.terminals"

---@class neap.Stream: neap.Handle
local Stream = handles.Stream.methods
local node_of, stream_of = handles.Stream.node_of, handles.Stream.new

require "neap.state.keyed_stream"

---@param self neap.Stream
---@param kind string
---@param f any
---@return neap.Node
local function add_step(self, kind, f)
  return graph.extend(node_of(self, kind), kind, { build = steps[kind], f = handles.step_function(f, kind) })
end

---Replaces each event with the result of `f`. nil drops the event.
---@param f fun(value: any, meta: neap.Meta): any
---@return neap.Stream
function Stream:map(f)
  return stream_of(add_step(self, "map", f))
end

---Keeps the events for which `f` gives neither false nor nil.
---@param f fun(value: any, meta: neap.Meta): any
---@return neap.Stream
function Stream:filter(f)
  return stream_of(add_step(self, "filter", f))
end

---Replaces each event with what `f` passes to neap.emit, and then the items of the list it returns.
---@param f fun(value: any, meta: neap.Meta): any[]?
---@return neap.Stream
function Stream:flat_map(f)
  return stream_of(add_step(self, "flat_map", f))
end

---Calls `f` at least once for each event, and passes the event on.
---@param f fun(value: any, meta: neap.Meta)
---@return neap.Stream
function Stream:each(f)
  return stream_of(add_step(self, "each", f))
end

---Maps many events in one call. `f` returns a list of equal length, with false for each to drop.
---@param f fun(values: any[], metas: neap.Meta[]): any[]
---@param given { count: integer? }?
---@return neap.Stream
function Stream:map_batch(f, given)
  local node = add_step(self, "map_batch", f)
  node.given = { count = options.check(given, { count = "positive" }, ":map_batch").count or 1000 }
  node.holds = true
  return stream_of(node)
end

local ENRICH_OPTIONS = { concurrency = "positive", timeout = "duration", retries = "count" }
local DEFAULT_CONCURRENCY, MOST_CONCURRENCY = 32, 4096

---A map whose function may call services. The calls of many events wait side by side, and order is kept.
---@param f fun(value: any, meta: neap.Meta): any
---@param given { concurrency: integer?, timeout: string?, retries: integer? }?
---@return neap.Stream
function Stream:enrich(f, given)
  local node = add_step(self, "enrich", f)
  node.given, node.holds = options.check(given, ENRICH_OPTIONS, ":enrich"), true
  node.given.concurrency = node.given.concurrency or DEFAULT_CONCURRENCY
  if node.given.concurrency > MOST_CONCURRENCY then error("`concurrency` can be at most " .. MOST_CONCURRENCY, 0) end
  if node.given.timeout == 0 then error('`timeout` must be at least "1ms"', 0) end
  return stream_of(node)
end

---Splits the stream. `f` returns one of the names, a list of them, or nil to drop the event.
---@param f fun(value: any, meta: neap.Meta): string|string[]|nil
---@param names string[]
---@return table<string, neap.Stream>
function Stream:route(f, names)
  local node, streams = add_step(self, "route", f), {}
  node.branches = {}
  for _, name in ipairs((options.read(names, "text_list", "the second argument of :route"))) do
    if streams[name] then error((':route has the name "%s" twice'):format(name), 0) end
    node.branches[name] = graph.connect(node, graph.add("branch", node.name .. "." .. name))
    streams[name] = stream_of(node.branches[name])
  end
  return setmetatable(streams, {
    __index = function(_, name)
      if Stream[name] then
        error((":route gives a table of streams; pick one first, as in routes.%s:%s(...)"):format(names[1], name), 0)
      end
      error(("this :route has no stream %s; %s"):format(options.describe(name), options.suggest(name, streams)), 0)
    end,
  })
end

---Sets each event's key. A number becomes its digits, and a list its JSON text.
---@param f fun(value: any, meta: neap.Meta): any
---@return neap.Stream
function Stream:key_by(f)
  local node = add_step(self, "key_by", f)
  node.rekeys, node.changes_context = true, true
  return stream_of(node)
end

---Sets each event's time, from a number or RFC 3339 text.
---@param f fun(value: any, meta: neap.Meta): number|string
---@param given { unit: "s"|"ms"|"us"|"ns"|nil }?
---@return neap.Stream
function Stream:timestamp(f, given)
  local node = add_step(self, "timestamp", f)
  node.given, node.changes_context = options.check(given, { unit = "text" }, ":timestamp"), true
  options.choose(node.given.unit, require("neap.state.times").UNITS, "`unit`")
  return stream_of(node)
end

---This stream and the others as one.
---@param ... neap.Stream
---@return neap.Stream
function Stream:merge(...)
  local node = graph.connect(node_of(self, "merge"), graph.add "merge")
  for i = 1, select("#", ...) do
    local other = select(i, ...)
    if not handles.Stream.is(other) then error(":merge takes streams, such as neap.from(...)", 0) end
    graph.connect(other.node, node)
  end
  return stream_of(node)
end

---Writes each event to a sink, and returns this same stream.
---@param sink neap.Connector
---@return neap.Stream
function Stream:to(sink)
  graph.connect(node_of(self, "to"), terminals.node_for(sink, "sink"))
  return self
end

---Constructors, by the name of their step.
---@type table<string, fun(...: any): neap.Connector>
local sink_steps = {}

---Hands batches to `f`, which acknowledges their tokens when it is done with them. Returns this same stream.
---@param f fun(batches: fun(): neap.Batch?)
---@param given { window: string?, eager: integer?, count: integer?, name: string? }?
---@return neap.Stream
function Stream:processor(f, given)
  node_of(self, "processor")
  return self:to(sink_steps.processor(handles.step_function(f, "processor"), given))
end

return {
  sink_steps = sink_steps,
  ---@param source neap.Connector
  ---@return neap.Stream
  from = function(source) return stream_of(terminals.node_for(source, "source")) end,
}
