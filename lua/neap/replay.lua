-- The entrances at which a dead letter from a later level goes back into the graph.
--
-- A letter outlives the script that made it, so an entrance's place is named after a store. Where
-- several share a place, they are told apart by the stores and sinks that they lead to.
local C = require "neap.c"
local Rows = require "neap.state.rows"
local event = require "neap.event"
local graph = require "neap.graph"
local stored = require "neap.state.stored"

---@class neap.Entrance as server/engine/plan.c reads it
---@field place string
---@field branch string
---@field has_twins boolean?
---@field entry integer as a message has it
---@field level integer
---@field table string? one whose rows a letter could overwrite

local replay = {}

---@type neap.Entrance[]
local entrances = {}

-- Where at a node a letter enters. Its place ends with these words.
local ROLES = { "results", "timer", "left_alone", "right_alone" }
local ROLE_NUMBERS = {}
for number, role in ipairs(ROLES) do ROLE_NUMBERS[role] = number end

---@param id integer a node's
---@param role string? none for its input
---@return integer
function replay.entry(id, role)
  return id + (ROLE_NUMBERS[role] or 0) * C.ENTRIES_PER_ROLE
end

---The names of the nearest nodes, on each way from `start`, that `stops_at` accepts.
---@param start neap.Node
---@param direction "inputs"|"consumers"
---@param stops_at fun(node: neap.Node): boolean? nil to give up that way
---@return string[]
local function nearest(start, direction, stops_at)
  local names, seen = {}, {}
  local function visit(node)
    if seen[node] then return end
    seen[node] = true
    local stops = stops_at(node)
    if stops then names[#names + 1] = node.name end
    if stops ~= false then return end
    for _, other in ipairs(node.owner and direction == "consumers" and { node.owner } or node[direction]) do
      visit(other)
    end
  end
  for _, node in ipairs(start[direction]) do visit(node) end
  table.sort(names)
  return names
end

---@param node neap.Node
---@return boolean
local function has_lasting_name(node)
  return node.endpoint ~= nil or node.keyspaces ~= nil and node.keyspaces.rows ~= nil
end

---A reduce step adds to its row and passes on the newest total, so nothing after it is set back.
---@param node neap.Node
---@return boolean?
local function replaces_rows(node)
  if node.kind == "reduce" then return nil end
  return node.kind == "rows"
end

---@param node neap.Node
---@return string?
local function table_after(node)
  return nearest(node, "consumers", replaces_rows)[1]
end

---@param node neap.Node
---@param role string?
---@return string place
---@return boolean is_unique
local function place_of(node, role)
  if node.kind == "lookup" then return "join with " .. node.reads.right.name, false end
  if node.holds or node.kind == "to_stream" then
    return node.kind .. " after " .. table.concat(nearest(node, "inputs", has_lasting_name), ", "), false
  end
  role = node.owner and "right" or role
  return role and node.name .. "/" .. role or node.name, true
end

---@param level integer
---@param node neap.Node
---@param role string?
local function add(level, node, role)
  local place, is_unique = place_of(node, role)
  table.insert(entrances, {
    place = place, branch = is_unique and "" or table.concat(nearest(node, "consumers", has_lasting_name), ", "),
    entry = replay.entry(node.id, role), level = level,
    table = (role or node.kind ~= "reduce") and table_after(node.owner or node) or nil,
  })
end

---A window's total comes with the version that its row had.
---@param node neap.Node
---@param forward neap.Forward
---@return neap.Forward
local function migrating(node, forward)
  local rows = Rows.of(node.keyspaces.rows)
  return function(total, version)
    if version ~= rows.version then total = rows:migrated(total, version) end
    return forward(total)
  end
end

---@param program neap.Program
---@param node neap.Node
---@param role string
---@return neap.Forward?
local function handler_of(program, node, role)
  local extras, forward = program.extras[node], program.exits[node]
  if not extras or role ~= "results" then return extras and extras[role] end
  if node.kind == "window" then return migrating(node, forward) end
  return (node.kind == "batch" or node.kind == "to_stream") and forward or nil
end

---Notes a level's entrances, and adds the handlers of those that only a dead letter uses.
---@param program neap.Program
---@param handlers table<integer, function>
function replay.open_level(program, handlers)
  for _, node in ipairs(graph.nodes) do
    local takes_changes = node.is_table_step or node.owner and node.owner.kind == "lookup"
    if node.level == program.level and not takes_changes then add(program.level, node) end
    for _, role in ipairs(ROLES) do
      local handler = handler_of(program, node, role)
      handlers[replay.entry(node.id, role)] = handler
      if handler then add(program.level, node, role) end
    end
  end
end

---@param key_of fun(entrance: neap.Entrance): string
---@param visit fun(entrance: neap.Entrance, number: integer, count: integer)
local function each_twin(key_of, visit)
  local groups = {}
  for _, entrance in ipairs(entrances) do
    local key = key_of(entrance)
    groups[key] = groups[key] or {}
    table.insert(groups[key], entrance)
  end
  for _, group in pairs(groups) do
    for number, entrance in ipairs(#group > 1 and group or {}) do visit(entrance, number, #group) end
  end
end

---Once every level is open.
---@return neap.Entrance[]
function replay.finish()
  each_twin(function(entrance) return entrance.place end, function(entrance) entrance.has_twins = true end)
  each_twin(function(entrance) return entrance.place .. "\0" .. entrance.branch end, function(entrance, number, count)
    entrance.branch = ("%s (%d of %d)"):format(entrance.branch, number, count)
  end)
  for _, source in ipairs(graph.sources) do source.endpoint.table = table_after(source) end
  return entrances
end

---The current record's value, if it stands for one of a script's own. A dead letter brings its own.
---@param values any[]? none if every record brings its own
---@return any
function replay.listed_value(values)
  local input = event.stage.task.input
  local record = input.records[event.stage.record]
  if values and record.length == 0 then return values[tonumber(record.offset) + 1] end
  return stored.read_bytes(input.data.data + record.start, record.length)
end

return replay
