-- The graph that a script's top level builds. A VM holds one.
local mistake = require "neap.mistake"

---@class neap.Node
---@field id integer nodes come after all that feed them, sinks apart
---@field kind string
---@field name string as reports and dead letters give it
---@field place neap.Place
---@field consumers neap.Node[]
---@field f function? the script's function
---@field endpoint neap.Endpoint? of a source or sink
---@field branches table<string, neap.Node>? of a route
---@field count integer? of map_batch

local graph = {
  ---@type neap.Node[]
  nodes = {},
  ---@type neap.Node[]
  sources = {},
  ---@type neap.Node[]
  sinks = {},
  ---@type table<string, any>? from neap.pipeline
  settings = nil,
  script = "",
  closed = false,
}

---@type table<string, integer>
local kind_counts = {}

---@param call string
function graph.require_loading(call)
  if graph.closed then error(call .. " belongs at the script's top level, not in a step's function", 0) end
end

---The line that is building the graph.
---@return neap.Place
function graph.here()
  return mistake.here() or { script = graph.script, line = 0 }
end

---"map" the first time, then "map_2" and so on.
---@param kind string
---@return string
function graph.numbered(kind)
  kind_counts[kind] = (kind_counts[kind] or 0) + 1
  return kind_counts[kind] == 1 and kind or kind .. "_" .. kind_counts[kind]
end

---@param kind string
---@param name string?
---@return neap.Node
function graph.add(kind, name)
  graph.require_loading(kind)
  local node = { id = #graph.nodes + 1, kind = kind, name = name or graph.numbered(kind), consumers = {} }
  node.place = graph.here()
  graph.nodes[node.id] = node
  return node
end

---@param from neap.Node
---@param to neap.Node
---@return neap.Node to
function graph.connect(from, to)
  graph.require_loading(to.kind)
  table.insert(from.consumers, to)
  return to
end

return graph
