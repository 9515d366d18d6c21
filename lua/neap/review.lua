-- Checks the finished graph as a whole, and describes it.
local graph = require "neap.graph"
local mistake = require "neap.mistake"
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

---@param f any
---@param globals table
local function refuse_outer_changes(f, globals)
  local found = type(f) == "function" and purity.check(f, globals)
  if found then mistake.raise_at({ script = found.source, line = found.line }, found.message) end
end

---@param globals table the script's
function review.check(globals)
  if #graph.sources == 0 then
    error('the script reads nothing; start with neap.from(neap.file "events.jsonl")', 0)
  end
  for _, node in ipairs(graph.nodes) do
    local endpoint = node.endpoint
    refuse_outer_changes(node.f or endpoint and endpoint.target, globals)
    for _, item in pairs(node.given) do refuse_outer_changes(item, globals) end
    for _, method in ipairs { "from_bytes", "to_bytes", "to_json" } do
      refuse_outer_changes(endpoint and endpoint.type and rawget(endpoint.type, method), globals)
    end
  end
  for _, node in ipairs(graph.nodes) do
    if node.kind == "branch" and #node.consumers == 0 and not leads_nowhere(node.inputs[1]) then
      local warn = require("neap.lib.log").warn
      warn(("%s: nothing reads %s, so its events are dropped; to mean that, add :to(neap.null())")
        :format(mistake.describe(node.place), node.name))
    end
    if leads_nowhere(node) then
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
