-- The graph that a script's top level builds. A VM holds one.
local mistake = require "neap.mistake"

---@class neap.Node
---@field id integer nodes come after all that feed them, sinks apart
---@field kind string
---@field name string as reports and dead letters give it
---@field place neap.Place
---@field consumers neap.Node[]
---@field inputs neap.Node[]
---@field build neap.Builder? none for a node that only passes values on
---@field f function? the script's function
---@field given table<string, any> the step's checked options
---@field endpoint neap.Endpoint? of a source or sink
---@field branches table<string, neap.Node>? of a route
---@field keyspaces table<string, neap.Keyspace>? by role; a node that has them runs on its key's owner
---@field reads table<string, neap.Node>? by role, the nodes whose rows it looks up
---@field ports table<string, neap.Node>? its further inputs
---@field owner neap.Node? of a port
---@field holds boolean? it works on many events at once
---@field rekeys boolean? what it emits may have another key
---@field changes_context boolean? it sets the key, time or window of what it emits
---@field is_table_step boolean? so a failure in it stops the pipeline
---@field takes_any_deletion boolean? even of a key that has no row
---@field flow neap.Flow
---@field level number? at which it runs; without one, wherever its input does

local graph = {
  ---@type neap.Node[]
  nodes = {},
  ---@type string[] the script, its modules and the files that its top level read
  loaded_paths = {},
  ---@type neap.Node[]
  sources = {},
  ---@type neap.Node[]
  sinks = {},
  ---@type table<string, any>? from neap.pipeline
  settings = nil,
  script = "",
  ---@type string? in which the command was typed, if that is not this process's own
  directory = nil,
  closed = false,
}

---@type table<string, integer>
local kind_counts = {}

---@param call string
function graph.require_loading(call)
  if graph.closed then error(call .. " belongs at the script's top level, not in a step's function", 0) end
end

---@param path string as the script gives it
---@return string
function graph.resolve(path)
  return graph.directory and path:sub(1, 1) ~= "/" and graph.directory .. "/" .. path or path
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
  node.place, node.inputs, node.given = graph.here(), {}, {}
  graph.nodes[node.id] = node
  return node
end

---@param from neap.Node
---@param to neap.Node
---@return neap.Node to
function graph.connect(from, to)
  graph.require_loading(to.kind)
  table.insert(from.consumers, to)
  table.insert(to.inputs, from)
  return to
end

---Adds a node after `from`.
---@param from neap.Node
---@param kind string
---@param fields table members of the node; `name` defaults to the kind, numbered
---@return neap.Node
function graph.extend(from, kind, fields)
  local node = graph.connect(from, graph.add(kind, fields.name))
  for member, item in pairs(fields) do node[member] = item end
  return node
end

---Adds a node with a second input, whose values go to the handler `port` that its builder returns.
---@param from neap.Node
---@param other neap.Node
---@param kind string
---@param fields table
---@return neap.Node
function graph.join(from, other, kind, fields)
  fields.name = fields.name or graph.numbered(kind)
  local port = graph.extend(other, "port", { name = fields.name, is_table_step = fields.is_table_step })
  fields.ports = { port = port }
  port.owner = graph.extend(from, kind, fields)
  return port.owner
end

return graph
