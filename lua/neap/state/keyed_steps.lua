-- The builders of stream steps that keep state, under the rule of lua/neap/steps.lua.

---@type table<string, neap.Builder>
local steps = {}

function steps.process(parts)
  local id, forward, stage, event, kit = parts.id, parts.forward, parts.stage, parts.event, parts.kit
  local f, on_timer = parts.call(parts.node.f, 2), parts.call(parts.given.on_timer, 1)
  local rows, timers, emitted = parts.rows.rows, on_timer and parts.rows or false, {}
  local open_state, save_state, forward_emitted = kit.open_state, kit.save_state, kit.forward_emitted

  local function begin()
    event.emitted, event.emit_count, event.timers = emitted, 0, timers
    return (open_state(rows, event.key or ""))
  end

  local function finish(state, result)
    local count = event.emit_count
    event.emit_count, event.timers, event.timer = -1, false, false
    save_state(rows, event.key or "", state)
    if count > 0 then forward_emitted(emitted, count, forward) end
    if not rawequal(result, nil) then forward(result) end
  end

  local function call_timer(timer)
    event.timer = timer ~= "" and timer
    local state = begin()
    finish(state, (on_timer(state)))
  end

  local function fire()
    local timer = kit.ffi_string(stage.suffix, stage.suffix_length)
    parts.rows.timer_ids:erase(kit.timer_id_key(event.key or "", timer))
    kit.C.stage_keep(stage)
    call_timer(timer)
  end

  return function(value)
    stage.step = id
    local state = begin()
    finish(state, (f(value, state)))
  end, { event_timers = fire, clock_timers = fire, timer = on_timer and call_timer }
end

---Ids are keys of their own. The event's key travels as the companion, and is put back.
function steps.identify(parts)
  local id, f, forward, stage, event = parts.id, parts.f, parts.forward, parts.stage, parts.event
  local key_text = parts.kit.key_text
  return function(value)
    stage.step = id
    local own_key = event.key
    event.key = key_text(f(value))
    return forward(value, own_key)
  end
end

function steps.dedupe(parts)
  local id, forward, stage, event, rows = parts.id, parts.forward, parts.stage, parts.event, parts.rows.rows
  return function(value, own_key)
    stage.step = id
    if rows:has(event.key) then return end
    rows:put(event.key, true, 0)
    event.key = own_key
    return forward(value)
  end
end

---Each event has a row of its own, so adding one costs the same however many are waiting.
function steps.batch(parts)
  local id, forward, stage, context, event = parts.id, parts.forward, parts.stage, parts.context, parts.event
  local items, heads, deadlines, kit = parts.rows.rows, parts.rows.heads, parts.rows.deadlines, parts.kit
  local most_events, most_bytes, patience = parts.given.count, parts.given.bytes, parts.given.time
  local has_lineage = parts.node.flow.has_lineage
  local NEVER = 2 ^ 59

  local function take(key, count)
    local list = kit.array()
    context.source_time, context.is_stamped, context.lineage = math.huge, false, 0
    for i = 1, count do
      local item_key = i .. ":" .. key
      local item, time, source_time = items:get(item_key)
      list[i], context.time = item, time
      context.source_time = math.min(context.source_time, source_time --[[@as number]])
      if has_lineage then context.lineage = items:add_lineage(context.lineage) end
      items:erase(item_key)
    end
    heads:erase(key)
    return list
  end

  local function on_deadline()
    local key = event.key or ""
    local list = take(key, (heads:get(key)))
    kit.pass_on_alone(id, "results", list, forward)
  end

  return function(value)
    stage.step = id
    local key = event.key or ""
    local count, due, bytes = heads:get(key)
    if not count then
      count, due, bytes = 0, patience and heads:now() + patience or NEVER, 0
      deadlines:set_timer(due, key, "")
    end
    count, bytes = count + 1, bytes + (most_bytes and kit.size_of(value) or 0)
    items:write(count .. ":" .. key, value, context.time, context.source_time)
    if count < (most_events or math.huge) and bytes < (most_bytes or math.huge) then
      heads:write(key, count, due --[[@as number]], bytes)
      return
    end
    deadlines:name(due --[[@as number]], key, "")
    deadlines:erase(nil)
    kit.pass_on_alone(id, "results", take(key, count), forward)
  end, { deadlines = on_deadline }
end

---With `sub`, the companion is what the event's key last added, and a tombstone adds nothing.
function steps.reduce(parts)
  local id, forward, stage, context, event = parts.id, parts.forward, parts.stage, parts.context, parts.event
  local rows, kit = parts.rows.rows, parts.kit
  local add, sub = parts.call(parts.given.add, 2), parts.call(parts.given.sub, 2)
  local seed, check = kit.seeder(parts.given.seed), kit.checker(parts.given.type)
  local fold, tombstone = kit.fold, kit.tombstone
  return function(value, old)
    stage.step = id
    local key = event.key or ""
    local total, time = rows:get(key)
    context.time = time and math.max(time, context.time) or context.time
    if time and not rawequal(old, nil) then total = kit.accumulated(sub(total, old), "sub") end
    if not (sub and rawequal(value, tombstone)) then total = fold(total, value, seed, add) end
    if rawequal(total, nil) or rawequal(total, tombstone) then
      if rows:erase(key) then forward(tombstone) end
      return
    end
    if check then total = check(total) end
    rows:put(key, total, context.time)
    return forward(total)
  end, { expired = function() forward(tombstone) end }
end

return steps
