-- The keyspaces that steps declare. A step's own store has its name; those that it needs beside
-- that have names that go on with a slash.
local C = require "neap.c"
local graph = require "neap.graph"
local mistake = require "neap.mistake"
local options = require "neap.options"

---@class neap.Keyspace as server/engine/plan.c reads it
---@field name string
---@field kind string what its rows are, in words; state of another kind is never read
---@field place string
---@field version integer?
---@field migrate function?
---@field ttl number?
---@field expiry neap.Keyspace? holds when each row's `ttl` runs out
---@field expires neap.Keyspace? the other way round
---@field queryable boolean?
---@field resident boolean?
---@field starts_as neap.Keyspace? an earlier one, whose rows it takes when it is new
---@field copy_of integer? the index of that
---@field cached_in string? where a cache, which the table now lacks, would have left changes
---@field timed boolean?
---@field keeps_lineage boolean? each row has that of the event that stored it
---@field by_clock boolean? whatever the events' times are
---@field grace number? its rows are due this long after their time
---@field holds_back number? how much later than their time its events may come out
---@field delay number?
---@field stamps table<integer, boolean>?
---@field sources table<integer, boolean>?
---@field fires_at integer?
---@field closes_for_good boolean?
---@field node neap.Node
---@field role string
---@field index integer from 0
---@field level number?

local keyspaces = {
  ---@type neap.Keyspace[] each after those of the steps before it
  placed = {},
  -- What every step with state takes.
  OPTIONS = { version = "positive", migrate = "function" },
}

local MAX_KEYSPACES = 4096

---@type table<string, neap.Place>
local taken = {}

---Checks the name that a script gives a store.
---@param name any
---@param step string
---@return string
function keyspaces.claim(name, step)
  options.read(name, "text", ("the name for :%s, which comes first,"):format(step))
  if name == "" or name:find "[/%z]" then
    error(('a store\'s name cannot be empty or hold "/": "%s"'):format(name), 0)
  end
  if taken[name] then
    error(('two stores are named "%s" (the other is at %s)'):format(name, mistake.describe(taken[name])), 0)
  end
  taken[name] = graph.here()
  return name
end

---The spec of a step's options, with those that every step with state takes.
---@param spec table<string, string?>
---@return table<string, string?>
function keyspaces.with_options(spec)
  for name, kinds in pairs(keyspaces.OPTIONS) do spec[name] = kinds end
  return spec
end

---@param name string
---@param kind string
---@param fields table? more members
---@return neap.Keyspace
function keyspaces.plain(name, kind, fields)
  local keyspace = fields or {}
  keyspace.name, keyspace.kind, keyspace.place = name, kind, mistake.describe(graph.here())
  return keyspace
end

---A keyspace whose rows fire when their time has come, or else at the end of all input.
---@param name string
---@param kind string
---@param fields table
---@return neap.Keyspace
function keyspaces.timed(name, kind, fields)
  fields.timed, fields.fires_at = true, fields.fires_at or C.INPUT_ENDS
  return keyspaces.plain(name, kind, fields)
end

---Makes a keyspace the one that holds the script's values, to which the step's options apply.
---@param keyspace neap.Keyspace
---@param given table<string, any>
---@return neap.Keyspace
function keyspaces.for_values(keyspace, given)
  if given.migrate and not given.version then error("`migrate` needs a `version`; without one, it is 1", 0) end
  if given.ttl == 0 then error('`ttl` must be at least "1ms"', 0) end
  keyspace.version, keyspace.migrate, keyspace.ttl = given.version, given.migrate, given.ttl
  keyspace.resident = given.store == "memory"
  keyspace.expiry = given.ttl and keyspaces.timed(keyspace.name .. "/expiry", "expiry times",
    { by_clock = true, fires_at = C.INPUT_GOES_ON, expires = keyspace })
  return keyspace
end

---An unnamed filter or map keeps rows only to tell which deletions are real, or to be looked up.
function keyspaces.drop_needless()
  for _, node in ipairs(graph.nodes) do
    local is_needed = not node.given.may_be_dropped
    for _, consumer in ipairs(node.consumers) do is_needed = is_needed or not consumer.takes_any_deletion end
    if not is_needed then node.keyspaces, node.build = nil, nil end
  end
end

---@param node neap.Node
---@param role string
---@param keyspace neap.Keyspace
local function add(node, role, keyspace)
  local placed, flow = keyspaces.placed, node.flow
  if #placed == MAX_KEYSPACES then mistake.raise_at(node.place, "the script has too many steps with state") end
  keyspace.node, keyspace.role, keyspace.index, placed[#placed + 1] = node, role, #placed, keyspace
  keyspace.copy_of = keyspace.starts_as and keyspace.starts_as.index
  if keyspace.timed and not keyspace.by_clock then
    keyspace.delay, keyspace.sources = flow.delay, flow.stamped_sources
    keyspace.stamps = next(flow.stamps) and flow.stamps or nil
  end
  if keyspace.expiry then add(node, "expiry", keyspace.expiry) end
end

---Rows at an earlier level are not in step with this one's events, so it keeps a copy that is.
---@param node neap.Node
---@param role string
---@param holder neap.Node
local function attach_read(node, role, holder)
  local original = holder.keyspaces.rows
  node.keyspaces[role] = original
  if holder.level == node.level then return end
  node.given["copies_" .. role] = true
  local name = ("%s/copy for %s %s"):format(original.name, node.name, role)
  node.keyspaces[role] = keyspaces.plain(name, original.kind, {
    version = original.version, migrate = original.migrate, resident = original.resident, starts_as = original,
  })
  node.keyspaces[role].place = original.place
  add(node, role, node.keyspaces[role])
end

---Once the node's level and flow are known.
---@param node neap.Node
function keyspaces.place(node)
  local roles, holds_back = {}, 0
  for role in pairs(node.keyspaces) do roles[#roles + 1] = role end
  table.sort(roles)
  for _, role in ipairs(roles) do
    add(node, role, node.keyspaces[role])
    holds_back = math.max(holds_back, node.keyspaces[role].holds_back or 0)
  end
  for _, role in ipairs { "left", "right" } do
    if node.reads and node.reads[role] then attach_read(node, role, node.reads[role]) end
  end
  node.flow.delay = node.flow.delay + holds_back
end

return keyspaces
