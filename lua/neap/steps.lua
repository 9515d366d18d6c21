-- What each step does with a value. Each builder returns a function that takes one value and calls
-- `forward` with each result.
--
-- The compiler gives every node its own copy of its builder's code, since closures of one function
-- share their traces and the JIT would not specialise them. A copy has no upvalues, so builders take
-- all that they need from their argument.

---@alias neap.Forward fun(value: any, companion?: any)

---@class neap.Parts
---@field id integer
---@field node neap.Node
---@field given table<string, any> the step's options
---@field f function the script's function, as `call` gives it for one argument
---@field call fun(f: function?, count: integer): function adds meta after `count` arguments, if `f` declares it
---@field forward neap.Forward
---@field rows table<string, neap.Rows> by role
---@field stage any
---@field context any the stage's event context
---@field event table neap.event
---@field kit table neap.kit

---The second result has handlers for the node's port, and for its timed keyspaces by role.
---@alias neap.Builder fun(parts: neap.Parts): neap.Forward, table<string, function>?

---@type table<string, neap.Builder>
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
  local check_list, forward_emitted, isolate = parts.kit.check_list, parts.kit.forward_emitted, event.isolate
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
    if count > 0 then forward_emitted(emitted, count, forward) end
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
  local index, check = kit.sink_index(parts.node), kit.checker(parts.node.endpoint.type)
  local C, anchor, target_text, write_converted = kit.C, kit.anchor, kit.target_text, kit.write_converted
  local event, default = parts.event, parts.node.endpoint.default
  local wants_envelope = parts.node.endpoint.class.wants_envelopes
  local functions, wrapping = parts.node.endpoint.functions, kit.wrapping
  local key_of, headers_of = parts.call(functions.key, 1), parts.call(functions.headers, 1)
  local is_request = parts.node.endpoint.kind == "http"
  if is_request then headers_of = headers_of or wrapping.from_members(functions, parts.call) end
  local value_of, needs_key = parts.call(functions.value, 1), parts.node.endpoint.class.needs_keys
  local fixed_key = parts.node.endpoint.key
  local params_of = parts.call(functions.params, 1)
  local noun = parts.node.endpoint.kind == "file" and "a path" or "a name"
  return function(value)
    stage.step = id
    local target = f and target_text(f(value), default, noun)
    if check then value = check(value) end
    if wants_envelope then
      local key, headers = fixed_key or event.key or nil, nil
      if key_of then key = wrapping.key(key_of(value)) end
      if needs_key and not key then wrapping.refuse_keyless(key_of ~= nil) end
      if headers_of then headers = wrapping.headers(headers_of(value)) end
      if is_request then wrapping.refuse_secrets(headers) end
      if value_of and not rawequal(value, kit.tombstone) then value = wrapping.value(value_of(value)) end
      C.stage_wrap(stage, index, key, key and #key or 0, not key_of, headers, rawequal(value, kit.tombstone))
    end
    if params_of and not rawequal(value, kit.tombstone) then value = wrapping.params(params_of(value)) end
    anchor[1] = value
    local result = C.stage_write(stage, index, target, target and #target or 0, C.WRITE_VALUE)
    if result ~= C.ENCODE_DONE then write_converted(result, index, target, value) end
  end
end

function steps.key_by(parts)
  local id, f, forward, stage, event = parts.id, parts.f, parts.forward, parts.stage, parts.event
  local key_text = parts.kit.key_text
  return function(value)
    stage.step = id
    event.key = key_text(f(value))
    return forward(value)
  end
end

---Time moves before the event goes on, so what it makes due fires first.
function steps.timestamp(parts)
  local id, f, forward, stage, context = parts.id, parts.f, parts.forward, parts.stage, parts.context
  local C, event_time, unit = parts.kit.C, parts.kit.event_time, parts.given.unit
  local levels = parts.given.levels
  local first_level, more_levels = levels[1], #levels > 1
  return function(value)
    stage.step = id
    local time = event_time(f(value), unit, tonumber(stage.task.news.now_ms))
    context.time, context.is_stamped = time, true
    if first_level and C.stage_is_new_time(stage, id, time) then
      C.stage_send_tick(stage, first_level, id, time)
      if more_levels then
        for i = 2, #levels do C.stage_send_tick(stage, levels[i], id, time) end
      end
    end
    return forward(value)
  end
end

return steps
