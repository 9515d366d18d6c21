-- Turns the graph into functions that call each other, which the JIT then joins into one loop.
local Batcher = require "neap.batcher"
local event = require "neap.event"
local graph = require "neap.graph"
local kit = require "neap.kit"
local steps = require "neap.steps"
local value = require "neap.value"

local C = kit.C

---@class neap.Program the steps that one source feeds
---@field source neap.Node
---@field drain fun() runs the records of the open stretch
---@field batchers neap.Batcher[] each after those that feed it

---@param builder string
---@param node neap.Node
---@param f function?
---@param forward neap.Forward|table|nil
---@return function
local function build(builder, node, f, forward)
  local fresh = assert(load(string.dump(steps[builder]), nil, "b"))
  return fresh { id = node.id, node = node, f = f, forward = forward, stage = event.stage, event = event, kit = kit }
end

---@param f function
---@return boolean
local function wants_meta(f)
  local info = debug.getinfo(f, "uS")
  return info.source:byte() == 64 and (info.nparams >= 2 or info.isvararg)
end

---@param node neap.Node
---@param f function?
---@return function?
local function callable(node, f)
  return f and wants_meta(f) and build("with_meta", node, f) or f
end

---@param source neap.Endpoint
---@return (fun(value: any): any)?
local function converter(source)
  local values, record_type = source.values, source.type
  local convert
  if record_type and record_type.from_bytes then
    convert = function(bytes) return kit.required(record_type.from_bytes(bytes)) end
  elseif record_type then
    local record = require "neap.record"
    local from_values, from_cells = record.parser(record_type, false), record.parser(record_type, true)
    convert = function(item)
      local format = event.stage.input.format
      return ((format == C.FORMAT_CSV or format == C.FORMAT_TSV) and from_cells or from_values)(item)
    end
  end
  if not values then return convert end
  return function(index)
    local item = value.copy(values[index + 1])
    if convert and not rawequal(item, value.tombstone) then return convert(item) end
    return item
  end
end

---@param source neap.Node
---@return neap.Program
local function compile(source)
  local program, compiled = { source = source, batchers = {} }, {}
  local entry_of

  ---@param node neap.Node
  ---@return neap.Forward
  local function exit_of(node)
    local consumers = node.consumers
    if #consumers == 0 then return function() end end
    local forward = entry_of(consumers[#consumers])
    for i = #consumers - 1, 1, -1 do forward = build("fork", consumers[i], entry_of(consumers[i]), forward) end
    return forward
  end

  ---@param node neap.Node
  ---@return neap.Forward
  local function build_entry(node)
    if node.kind == "sink" then return build("sink", node, callable(node, node.endpoint.target)) end
    if not node.f then return exit_of(node) end
    if node.kind == "map_batch" then
      local batcher = Batcher.new(node, exit_of(node), wants_meta(node.f))
      table.insert(program.batchers, batcher)
      return function(item) batcher:hold(item) end
    end
    local branches = node.branches and {}
    for name, branch in pairs(node.branches or {}) do branches[name] = entry_of(branch) end
    return build(node.kind, node, callable(node, node.f), branches or exit_of(node))
  end

  function entry_of(node)
    compiled[node] = compiled[node] or build_entry(node)
    return compiled[node]
  end

  program.drain = build("source", source, converter(source.endpoint), exit_of(source))
  table.sort(program.batchers, function(a, b) return a.node.id < b.node.id end)
  return program
end

---@return neap.Program[] programs one for each source, in order
return function()
  local programs = {}
  for i, source in ipairs(graph.sources) do programs[i] = compile(source) end
  return programs
end
