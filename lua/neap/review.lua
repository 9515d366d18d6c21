-- Checks the finished graph as a whole, and describes it.
local bytecode = require "neap.purity.bytecode"
local check_client = require "neap.calls.target"
local clients = require("neap.endpoint").clients
local graph = require "neap.graph"
local mistake = require "neap.mistake"
local options = require "neap.options"
local purity = require "neap.purity"

local review = {}

---@param node neap.Node
---@return boolean
local function leads_nowhere(node)
  if node.kind == "sink" or node.kind == "each" or node.kind == "branch" or node.owner then return false end
  -- A store is a result in itself, since it can be queried.
  for _, keyspace in pairs(node.keyspaces or {}) do
    if keyspace.queryable then return false end
  end
  for _, consumer in ipairs(node.consumers) do
    if consumer.kind ~= "branch" or #consumer.consumers > 0 then return false end
  end
  return true
end

---No step can set a global, so one that is nil now stays nil, and `return evnet` would drop every event.
---@param f function|userdata a function of the script's, or a prototype within one
---@param script string
---@param globals table
local function warn_of_unknown_globals(f, script, globals)
  for pc, instruction in ipairs(bytecode.read(f)) do
    local constant = instruction.constant
    if instruction.op == "FNEW" then
      warn_of_unknown_globals(constant, script, globals)
    elseif instruction.op == "GGET" and rawequal(rawget(globals, constant), nil) then
      require("neap.lib.log").warn(("%s:%d: there is no variable %s, so it is always nil")
        :format(script, bytecode.line(f, pc), options.describe(constant)))
    end
  end
end

---@param f any
---@param globals table
---@param has_one_vm boolean? so it may keep scratch values in outer variables
local function check_function(f, globals, has_one_vm)
  if type(f) ~= "function" then return end
  local found = purity.check(f, globals)
  if found and has_one_vm then return end
  if found then mistake.raise_at({ script = found.source, line = found.line }, found.message) end
  local script = debug.getinfo(f, "S").source:match "^@(.*)"
  if script and not getmetatable(globals) then warn_of_unknown_globals(f, script, globals) end
end

---@param globals table the script's
function review.check(globals)
  if #graph.sources == 0 then
    error('the script reads nothing; start with neap.from(neap.file "events.jsonl")', 0)
  end
  for _, connector in ipairs(clients) do
    if not connector.is_terminal then check_client(connector) end
  end
  for _, node in ipairs(graph.nodes) do
    local endpoint = node.endpoint
    check_function(node.f, globals)
    for _, f in pairs(endpoint and endpoint.functions or {}) do check_function(f, globals) end
    for _, f in pairs(endpoint and endpoint.own_functions or {}) do check_function(f, globals, true) end
    for _, item in pairs(node.given) do check_function(item, globals) end
    for _, method in ipairs { "from_bytes", "to_bytes", "to_json" } do
      check_function(endpoint and endpoint.type and rawget(endpoint.type, method), globals)
    end
  end
  local warn = require("neap.lib.log").warn
  for _, node in ipairs(graph.nodes) do
    if node.kind == "branch" and #node.consumers == 0 and not leads_nowhere(node.inputs[1]) then
      warn(("%s: nothing reads %s, so its events are dropped; to mean that, add :to(neap.null())")
        :format(mistake.describe(node.place), node.name))
    end
    -- A table stems from a store, so no event vanishes in one that is unused.
    if leads_nowhere(node) and node.is_table_step then
      warn(("%s: nothing reads the table %s; give it a `name` for `neap get`, or add :to_stream():to(...)")
        :format(mistake.describe(node.place), node.name))
    elseif leads_nowhere(node) then
      mistake.raise_at(node.place, ("the stream from %s goes to no sink; end it with :to(...)"):format(node.name))
    end
  end
end

---@param lines string[]
---@param node neap.Node
---@param lead string what stands before its name
---@param indent string what stands before its consumers
---@param seen table<neap.Node, boolean>
local function draw(lines, node, lead, indent, seen)
  node = node.owner or node
  local drawn = seen[node] and #node.consumers > 0
  local remark = drawn and "as above" or mistake.describe(node.place)
  if node.kind == "branch" then remark = #node.consumers == 0 and "dropped" or "" end
  local name = node.kind == "sink" and "to " .. node.name or node.name
  lines[#lines + 1] = lead .. name .. (remark ~= "" and ("  (%s)"):format(remark) or "")
  seen[node] = true
  for i, consumer in ipairs(drawn and {} or node.consumers) do
    local last = i == #node.consumers
    draw(lines, consumer, indent .. (last and "└─ " or "├─ "), indent .. (last and "   " or "│  "), seen)
  end
end

---@return string
function review.describe()
  local lines, seen = {}, {}
  for _, source in ipairs(graph.sources) do draw(lines, source, "from ", "", seen) end
  return table.concat(lines, "\n") .. "\n"
end

return review
