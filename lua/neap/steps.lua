-- What each step does with a value. Each builder returns a function that takes one value and calls
-- `forward` with each result.
--
-- The compiler gives every node its own copy of its builder's code, since closures of one function
-- share their traces and the JIT would not specialise them. A copy has no upvalues, so builders take
-- all that they need from their argument.

---@alias neap.Forward fun(value: any)

---@class neap.Parts
---@field id integer
---@field node neap.Node
---@field f function the script's function; it gets meta if it declares it
---@field forward neap.Forward
---@field stage any
---@field event table neap.event
---@field kit table neap.kit

---@type table<string, fun(parts: neap.Parts): neap.Forward>
local steps = {}

function steps.map(parts)
  local id, f, forward, stage = parts.id, parts.f, parts.forward, parts.stage
  local tombstone, required = parts.kit.tombstone, parts.kit.required
  return function(value)
    if rawequal(value, tombstone) then return forward(value) end
    stage.step = id
    local result = required(f(value))
    if not rawequal(result, nil) then return forward(result) end
  end
end

function steps.filter(parts)
  local id, f, forward, stage, tombstone = parts.id, parts.f, parts.forward, parts.stage, parts.kit.tombstone
  return function(value)
    stage.step = id
    if rawequal(value, tombstone) or f(value) then return forward(value) end
  end
end

function steps.each(parts)
  local id, f, forward, stage = parts.id, parts.f, parts.forward, parts.stage
  return function(value)
    stage.step = id
    f(value)
    return forward(value)
  end
end

function steps.flat_map(parts)
  local id, f, forward, stage, event = parts.id, parts.f, parts.forward, parts.stage, parts.event
  local check_list, isolate = parts.kit.check_list, event.isolate
  -- Items may share tables with each other, which only matters if a later step can change them.
  local shared = parts.kit.can_change(parts.node.consumers)
  local emitted = {}
  return function(value)
    stage.step = id
    event.emitted, event.emit_count = emitted, 0
    local list = f(value)
    local count = event.emit_count
    event.emit_count = -1
    local length = check_list(list)
    for i = 1, count do
      local item = emitted[i]
      emitted[i] = false
      forward(item)
    end
    for i = 1, length do
      local item = list[i]
      if not rawequal(item, nil) then forward(shared and i < length and isolate(item) or item) end
    end
  end
end

---`forward` is a table here, with a function for each name.
function steps.route(parts)
  local id, f, branches, stage = parts.id, parts.f, parts.forward --[[@as table]], parts.stage
  local route_to_many = parts.kit.route_to_many
  return function(value)
    stage.step = id
    local choice = f(value)
    local branch = branches[choice]
    if branch then return branch(value) end
    if choice then return route_to_many(branches, choice, value) end
  end
end

---`f` is the function that computes the target, if there is one.
function steps.sink(parts)
  local id, f, stage, kit = parts.id, parts.f, parts.stage, parts.kit
  local index, check = kit.sink_index(parts.node), kit.sink_checker(parts.node)
  local C, anchor, target_text, write_converted = kit.C, kit.anchor, kit.target_text, kit.write_converted
  return function(value)
    stage.step = id
    local target = f and target_text(f(value))
    if check then value = check(value) end
    anchor[1] = value
    local result = C.stage_write(stage, index, target, target and #target or 0, C.WRITE_VALUE)
    if result ~= C.ENCODE_DONE then write_converted(result, index, target, value) end
  end
end

---`f` turns a record's value into the event, if the source has a type or holds its values in Lua.
---The result takes no value: it runs the records of the open stretch.
function steps.source(parts)
  local id, convert, forward, stage = parts.id, parts.f, parts.forward, parts.stage
  local C, read, document = parts.kit.C, parts.kit.read, parts.event.document
  local state, type = document[0], parts.node.endpoint.type
  local as_bytes = type ~= nil and type.from_bytes ~= nil
  return function()
    while true do
      local found = C.stage_next(stage, as_bytes)
      if found == C.FOUND_NOTHING then return end
      local value = read(document, state, found)
      if convert then
        stage.step = id
        value = convert(value)
      end
      if not rawequal(value, nil) then forward(value) end
    end
  end
end

---Sends a value to `f`, in a copy if that could change it, and then to `forward`.
function steps.fork(parts)
  local first, rest, isolate = parts.f, parts.forward, parts.event.isolate
  local copies = parts.kit.can_change { parts.node }
  return function(value)
    first(copies and isolate(value) or value)
    return rest(value)
  end
end

---Wraps a script's function that declares meta.
function steps.with_meta(parts)
  local f, meta = parts.f, parts.event.meta
  return function(value) return f(value, meta()) end
end

return steps
