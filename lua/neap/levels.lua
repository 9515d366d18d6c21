-- Decides at which level each step that keeps state runs, and what time each timed keyspace follows.
--
-- Events reach such a step on the worker that owns their key. It can share a level with the steps
-- before it only if the key has not changed since, and no time that it depends on is set there.
local graph = require "neap.graph"
local keyspaces = require "neap.state.keyspaces"

local levels = {}

---What is known of the events that leave a node.
---@class neap.Flow
---@field top number the last level at which they can be
---@field next number the first level at which a step can keep state for them
---@field sources table<integer, boolean> from 0
---@field stamps table<integer, boolean> the `timestamp` steps and sources that set their time
---@field stamped_sources table<integer, boolean> the sources of those steps
---@field delay number how long earlier steps may hold them back, in event time
---@field has_lineage boolean? some stem from a queue
---@field is_keyed boolean
---@field arrives_keyed boolean

---@param inputs neap.Node[]
---@return neap.Flow
local function merged_flow(inputs)
  local flow = { top = 0, next = 1, sources = {}, stamps = {}, stamped_sources = {}, delay = 0 }
  flow.is_keyed, flow.arrives_keyed = false, false
  for _, input in ipairs(inputs) do
    local from = input.flow
    flow.top, flow.next = math.max(flow.top, from.top), math.max(flow.next, from.next)
    flow.delay, flow.is_keyed = math.max(flow.delay, from.delay), flow.is_keyed or from.is_keyed
    flow.has_lineage = flow.has_lineage or from.has_lineage
    for _, set in ipairs { "sources", "stamps", "stamped_sources" } do
      for member in pairs(from[set]) do flow[set][member] = true end
    end
  end
  flow.arrives_keyed = flow.is_keyed
  return flow
end

---@param node neap.Node
local function follow(node)
  local port = node.ports and node.ports.port
  local flow = merged_flow(port and { node.inputs[1], port } or node.inputs)
  -- Looking a row up does not make an event wait for the table's time.
  if node.kind == "lookup" then
    local stream = node.inputs[1].flow
    flow.stamps, flow.stamped_sources, flow.delay = stream.stamps, stream.stamped_sources, stream.delay
  end
  node.flow = flow
  if node.kind == "source" then flow.has_lineage = node.endpoint.class.has_eids end
  if node.keyspaces then
    node.level, flow.top = flow.next, flow.next
    if port then port.level = node.level end
    keyspaces.place(node)
  elseif node.holds and flow.top > 0 then
    -- Its stretches can be taken back and done again, so it has a level with no state in it.
    node.level = math.floor(flow.top) + 0.5
    flow.top = node.level
  elseif node.kind == "timestamp" or node.kind == "source" and node.endpoint.class.has_times then
    flow.stamps, flow.stamped_sources, flow.delay = { [node.id] = true }, flow.sources, 0
    node.given.levels = {}
    if node.kind == "source" then node.given.unit = "ms" end
  end
  if node.rekeys or node.kind == "timestamp" or flow.top % 1 > 0 then flow.next = math.floor(flow.top) + 1 end
  flow.is_keyed = node.kind ~= "dedupe" and (flow.is_keyed or node.rekeys == true)
    or node.kind == "dedupe" and node.inputs[1].flow.arrives_keyed
end

---Numbers the levels from 1, without gaps.
---@return integer count with level 0
local function renumber()
  local used, numbers = {}, {}
  for _, node in ipairs(graph.nodes) do
    if node.level and not numbers[node.level] then used[#used + 1], numbers[node.level] = node.level, 0 end
  end
  table.sort(used)
  for number, level in ipairs(used) do numbers[level] = number end
  for _, node in ipairs(graph.nodes) do node.level = numbers[node.level] end
  return #used + 1
end

---@param keyspace neap.Keyspace
local function subscribe_to_time(keyspace)
  for id in pairs(keyspace.stamps or {}) do
    local told = graph.nodes[id].given.levels
    local is_told = false
    for _, level in ipairs(told) do is_told = is_told or level == keyspace.level end
    if not is_told then table.insert(told, keyspace.level) end
    table.sort(told)
  end
end

---@param source integer
---@param other integer
---@return boolean
local function awaits(source, other)
  for awaited in pairs(graph.sources[source + 1].endpoint.awaits or {}) do
    if awaited == other or awaits(awaited, other) then return true end
  end
  return false
end

---A stream starts once the tables that it looks up are loaded, unless that would be a circle.
---@param lookup neap.Node
local function order_sources(lookup)
  local streaming = lookup.inputs[1].flow.sources
  for source = 0, #graph.sources - 1 do
    for loading = 0, #graph.sources - 1 do
      local is_only_table = lookup.ports.port.flow.sources[loading] and not streaming[loading]
      if streaming[source] and is_only_table and not awaits(loading, source) then
        local endpoint = graph.sources[source + 1].endpoint --[[@as neap.Endpoint]]
        endpoint.awaits = endpoint.awaits or {}
        endpoint.awaits[loading] = true
      end
    end
  end
end

---@return integer level_count
---@return neap.Keyspace[]
function levels.assign()
  keyspaces.drop_needless()
  for _, node in ipairs(graph.nodes) do
    if node.kind ~= "sink" then follow(node) end
    for i, source in ipairs(node.kind == "source" and graph.sources or {}) do
      node.flow.sources[i - 1] = source == node or nil
    end
    if node.kind == "lookup" then order_sources(node) end
  end
  local count, placed = renumber(), keyspaces.placed
  for _, keyspace in ipairs(placed) do
    keyspace.level = keyspace.node.level
    subscribe_to_time(keyspace)
  end
  return count, placed
end

return levels
