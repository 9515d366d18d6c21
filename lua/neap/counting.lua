-- The steps that a server reports on. One step may be several nodes, which then share its name.
local C = require "neap.c"
local event = require "neap.event"
local graph = require "neap.graph"

---@class neap.CountedStep as server/engine/plan.h describes it
---@field name string
---@field kind string
---@field feeders table<integer, boolean>
---@field emitters table<integer, boolean>
---@field members table<integer, boolean>

---@param node neap.Node
---@return string
local function step_name(node)
  return (node.kind == "branch" and node.inputs[1] or node).name
end

---Has the compiler count each node's events.
---@return neap.CountedStep[]
return function()
  C.stage_count_nodes(event.stage, #graph.nodes)
  -- Each count is one more tail call, and the JIT takes those from this allowance.
  require("jit.opt").start("loopunroll=" .. 100 + #graph.nodes)
  local steps, by_name = {}, {}
  for _, node in ipairs(graph.nodes) do
    local name = step_name(node)
    local step = by_name[name] or { name = name, kind = node.kind, feeders = {}, emitters = {}, members = {} }
    if not by_name[name] then steps[#steps + 1], by_name[name] = step, step end
    if step.kind == "port" then step.kind = node.kind end
    step.members[node.id] = true
    for _, input in ipairs(node.inputs) do step.feeders[input.id] = step_name(input) ~= name end
    step.emitters[node.id] = not node.consumers[1] or step_name(node.consumers[1]) ~= name
  end
  return steps
end
