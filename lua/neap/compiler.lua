-- Turns the graph into functions that call each other, which the JIT then joins into one loop for
-- each source and each later level.
local Batcher = require "neap.batcher"
local Enricher = require "neap.enricher"
local Rows = require "neap.state.rows"
local event = require "neap.event"
local graph = require "neap.graph"
local kit = require "neap.kit"
local links = require "neap.links"
local replay = require "neap.replay"
local steps = require "neap.steps"
local stored = require "neap.state.stored"
local value = require "neap.value"

require "neap.state.support"

local C = kit.C

---@class neap.Program what runs a task
---@field source neap.Node? at level 0
---@field convert (fun(value: any): any)? makes an event of a record's value
---@field level integer
---@field drain fun() runs the units of the open stretch
---@field batchers neap.Batcher[] each after those that feed it
---@field enrichers neap.Enricher[] likewise
---@field compiled table<neap.Node, neap.Forward>
---@field extras table<neap.Node, table<string, function>> the second results of builders
---@field exits table<neap.Node, neap.Forward> what they forward to

---@class neap.Programs
---@field sources neap.Program[]
---@field levels neap.Program[] from level 1
---@field entrances neap.Entrance[]

---@param builder neap.Builder
---@param node neap.Node
---@param parts table what it needs beyond what every builder gets
---@return function
---@return table<string, function>?
local function build(builder, node, parts)
  assert(debug.getinfo(builder, "u").nups == 0, "a builder's copy would lack its upvalues")
  parts.id, parts.node, parts.given = node.id, node, parts.given or node.given
  parts.stage, parts.context, parts.event, parts.kit = event.stage, event.stage.context, event, kit
  return assert(load(string.dump(builder), nil, "b"))(parts)
end

---@param f function
---@param count integer
---@return boolean
local function wants_meta(f, count)
  local info = debug.getinfo(f, "uS")
  return info.source:byte() == 64 and (info.nparams > count or info.isvararg)
end

---@param node neap.Node
---@param f function?
---@param count integer
---@return function?
local function callable(node, f, count)
  return f and wants_meta(f, count) and build(links.with_meta, node, { f = f, given = { count = count } }) or f
end

---@param node neap.Node
---@return fun(f: function?, count: integer): function?
local function caller(node)
  return function(f, count) return callable(node, f, count) end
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
      local format = event.stage.task.input.format
      return ((format == C.FORMAT_CSV or format == C.FORMAT_TSV) and from_cells or from_values)(item)
    end
  end
  if not values and not source.class.runs_functions then return convert end
  return function(item)
    if values then
      item = value.copy(replay.listed_value(values))
    elseif event.stage.task.input.format == C.FORMAT_AUTO then
      item = replay.listed_value()
    end
    if convert and not rawequal(item, value.tombstone) then return convert(item) end
    return item
  end
end

local entry_of

---@param program neap.Program
---@param node neap.Node
---@return boolean
local function runs_later(program, node)
  return (node.level or 0) > program.level
end

---Whether a value given to this node could be changed or kept; sending it on does neither.
---@param program neap.Program
---@param node neap.Node
---@return boolean
local function needs_own_copy(program, node)
  return not runs_later(program, node) and kit.can_change { node }
end

---@param program neap.Program
---@param node neap.Node
---@return neap.Forward
local function exit_of(program, node)
  local forward
  for i = #node.consumers, 1, -1 do
    local consumer = node.consumers[i]
    local entry = runs_later(program, consumer) and build(links.send, node, { given = { to = consumer } })
      or entry_of(program, consumer)
    local given = forward and { copies = needs_own_copy(program, consumer) }
    forward = forward and build(links.fork, consumer, { f = entry, forward = forward, given = given }) or entry
  end
  forward = forward or function() end
  return event.stage.counts ~= nil and build(links.count, node, { forward = forward }) or forward
end

---@param node neap.Node
---@param handler neap.Forward
---@return neap.Forward
local function preserving(node, handler)
  return node.changes_context and build(links.preserve, node, { forward = handler }) or handler
end

---@param program neap.Program
---@param node neap.Node
---@return neap.Forward
local function build_step(program, node)
  local rows, branches = {}, node.branches and {}
  for role, keyspace in pairs(node.keyspaces or {}) do rows[role] = Rows.of(keyspace) end
  for name, branch in pairs(node.branches or {}) do branches[name] = entry_of(program, branch) end
  if not branches then program.exits[node] = exit_of(program, node) end
  local handler, extras = build(node.build, node, {
    f = callable(node, node.f, 1), forward = branches or program.exits[node], rows = rows,
    call = caller(node),
  })
  program.extras[node] = extras or {}
  return preserving(node, handler)
end

---@param holders neap.Holder[]
---@param holder neap.Holder
---@return neap.Forward
local function add_holder(holders, holder)
  table.insert(holders, holder)
  table.sort(holders, function(a, b) return a.node.id < b.node.id end)
  return function(item) holder:hold(item) end
end

---@param program neap.Program
---@param node neap.Node
---@return neap.Forward
local function build_entry(program, node)
  if node.kind == "sink" then
    return (build(steps.sink, node, { f = callable(node, node.endpoint.target, 1), call = caller(node) }))
  end
  if node.owner then
    entry_of(program, node.owner)
    return preserving(node.owner, program.extras[node.owner].port)
  end
  if node.kind == "map_batch" then
    return add_holder(program.batchers, Batcher.new(node, exit_of(program, node), wants_meta(node.f, 1)))
  end
  if node.kind == "enrich" then
    return add_holder(program.enrichers, Enricher.new(node, exit_of(program, node), assert(callable(node, node.f, 1))))
  end
  return node.build and build_step(program, node) or exit_of(program, node)
end

---@param program neap.Program
---@param node neap.Node
---@return neap.Forward
function entry_of(program, node)
  program.compiled[node] = program.compiled[node] or build_entry(program, node)
  return program.compiled[node]
end

---@param level integer
---@param source neap.Node?
---@return neap.Program
local function new_program(level, source)
  return {
    level = level, source = source, batchers = {}, enrichers = {}, compiled = {}, extras = {}, exits = {},
    drain = error,
  }
end

---@param program neap.Program
---@param keyspace neap.Keyspace
---@return function
local function timer_handler(program, keyspace)
  local node, rows = keyspace.node, Rows.of(keyspace)
  local handler = program.extras[node][keyspace.role]
  if keyspace.expires then
    local expiring, on_expiry = Rows.of(keyspace.expires), program.extras[node].expired
    handler = function()
      if expiring:expire(event.key or "") and on_expiry then on_expiry() end
    end
  end
  return (build(links.timer, node, { forward = handler, given = { rows = rows } }))
end

---@param level integer
---@param keyspaces neap.Keyspace[]
---@return neap.Program
local function compile_level(level, keyspaces)
  local program, handlers = new_program(level), {}
  for _, node in ipairs(graph.nodes) do
    if node.level == level then handlers[node.id] = entry_of(program, node) end
  end
  for i, keyspace in ipairs(keyspaces) do
    if keyspace.timed and keyspace.level == level then handlers[-i] = timer_handler(program, keyspace) end
  end
  replay.open_level(program, handlers)
  program.drain = build(links.level, graph.nodes[1], { f = stored.read, forward = handlers })
  return program
end

---A source whose times some step follows tells them as a `timestamp` step does.
---@param program neap.Program
---@param source neap.Node
---@return neap.Forward
local function exit_of_source(program, source)
  local forward, context = exit_of(program, source), event.stage.context
  if #(source.given.levels or {}) == 0 then return forward end
  return (build(steps.timestamp, source, { f = function() return context.time end, forward = forward }))
end

local BLIND_TO_KEYS = {
  map = true, filter = true, flat_map = true, each = true, route = true, branch = true, merge = true, timestamp = true,
  key_by = true, sink = true,
}

---Whether a record's key has to become a Lua string, which costs more than parsing a small event.
---@param node neap.Node
---@return boolean
local function needs_key(node)
  for _, consumer in ipairs(node.consumers) do
    if not BLIND_TO_KEYS[consumer.kind] or (consumer.level or 0) > 0 then return true end
    local sink = consumer.endpoint
    if sink and sink.class.needs_keys and not (sink.key or sink.functions.key) then return true end
    for _, f in pairs(sink and sink.functions or { consumer.f }) do
      if wants_meta(f, 1) then return true end
    end
    if consumer.kind ~= "key_by" and needs_key(consumer) then return true end
  end
  return false
end

---@param level_count integer
---@param keyspaces neap.Keyspace[]
---@return neap.Programs
return function(level_count, keyspaces)
  local programs = { sources = {}, levels = {} }
  for i, source in ipairs(graph.sources) do
    local program = new_program(0, source)
    program.convert = converter(source.endpoint)
    program.drain = build(links.source, source, {
      f = program.convert, forward = exit_of_source(program, source),
      given = { needs_key = source.endpoint.class.has_envelopes and needs_key(source) },
    })
    programs.sources[i] = program
  end
  for level = 1, level_count - 1 do programs.levels[level] = compile_level(level, keyspaces) end
  programs.entrances = replay.finish()
  return programs
end
