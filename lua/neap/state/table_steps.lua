-- The builders of table steps, under the rule of lua/neap/steps.lua. What passes between them is a
-- key's new row, or a tombstone. None runs a script's function on an old row again.

---@type table<string, neap.Builder>
local steps = {}

---Keeps the rows, and lets a deletion through only if there was one.
function steps.rows(parts)
  local id, forward, stage, context, event = parts.id, parts.forward, parts.stage, parts.context, parts.event
  local rows, tombstone, check = parts.rows.rows, parts.kit.tombstone, parts.kit.checker(parts.given.type)
  return function(row)
    stage.step = id
    if rawequal(row, tombstone) then
      if rows:erase(event.key or "") then return forward(row) end
      return
    end
    if check then row = check(row) end
    rows:put(event.key or "", row, context.time)
    return forward(row)
  end, { expired = function() forward(tombstone) end }
end

function steps.filter(parts)
  local id, f, forward, stage, tombstone = parts.id, parts.f, parts.forward, parts.stage, parts.kit.tombstone
  return function(row)
    stage.step = id
    if rawequal(row, tombstone) or f(row) then return forward(row) end
    return forward(tombstone)
  end
end

function steps.map(parts)
  local id, f, forward, stage, kit = parts.id, parts.f, parts.forward, parts.stage, parts.kit
  local tombstone, row_from = kit.tombstone, kit.row_from
  return function(row)
    stage.step = id
    if rawequal(row, tombstone) then return forward(row) end
    return forward(row_from(f(row)))
  end
end

function steps.process(parts)
  local id, forward, stage, event, kit = parts.id, parts.forward, parts.stage, parts.event, parts.kit
  local f, rows = parts.call(parts.node.f, 2), parts.rows.rows
  return function(row)
    stage.step = id
    local state = kit.open_state(rows, event.key or "")
    if rawequal(row, kit.tombstone) then row = kit.row_from((f(row, state))) else row = kit.row_from(f(row, state)) end
    kit.save_state(rows, event.key or "", state)
    return forward(row)
  end
end

function steps.join(parts)
  local id, forward, stage, context, event = parts.id, parts.forward, parts.stage, parts.context, parts.event
  local f, kit, given, rows = parts.call(parts.node.f, 2), parts.kit, parts.given, parts.rows
  local copy_left, copy_right = kit.copier(parts, "left"), kit.copier(parts, "right")

  local function join(row, others, row_is_left)
    stage.step = id
    local other, time = others:get(event.key or "")
    if rawequal(row, kit.tombstone) then row = nil end
    context.time = math.max(context.time, time or context.time)
    if row_is_left then return forward(kit.joined(f, row, other, given)) end
    return forward(kit.joined(f, other, row, given))
  end

  return function(row)
    copy_left(row)
    join(row, rows.right, true)
  end, {
    port = function(row)
      copy_right(row)
      join(row, rows.left, false)
    end,
  }
end

---The first half of a join by foreign key: tells the owners of the old and the new foreign key.
---The companion is a sign and the left key: "+" subscribes, "-" leaves, "=" points at nothing, and
---"!" leaves and deletes the result, at a time no earlier than that of the row that it left.
function steps.point(parts)
  local id, f, forward, stage, event = parts.id, parts.f, parts.forward, parts.stage, parts.event
  local targets, kit, keeps_left = parts.rows.rows, parts.kit, parts.given.keeps_left
  return function(row)
    stage.step = id
    local key, target = event.key or "", nil
    if not rawequal(row, kit.tombstone) then target = kit.optional_key(f(row)) end
    local old = targets:get(key)
    if target then targets:write(key, target, 0, 0) else targets:erase(key) end
    local has_result = target or keeps_left
    if old and old ~= target then
      event.key = old
      forward(false, (has_result and "-" or "!") .. key)
    end
    if not has_result then return end
    event.key = target or key
    return forward(row, (target and "+" or "=") .. key)
  end
end

---The second half, on the right key's owner. The left rows that point at a key are numbered without
---gaps, each in a row of its own, so that one comes or goes at the same cost however many there are.
function steps.subscribers(parts)
  local id, forward, stage, context, event = parts.id, parts.forward, parts.stage, parts.context, parts.event
  local lefts, places, rest, right_rows = parts.rows.rows, parts.rows.places, parts.rows.rest, parts.rows.right
  local f, kit, given = parts.call(parts.node.f, 2), parts.kit, parts.given
  local copy_right = kit.copier(parts, "right")
  local AT_A_TIME = 256

  local function place_key(target, key) return #target .. ":" .. target .. key end
  local function count_of(target) return places:get("#" .. target) or 0 end

  local function emit(key, left, time, target)
    local right, right_time = nil, nil
    if target then right, right_time = right_rows:get(target) end
    stage.step, event.key, context.time = id, key, math.max(time, right_time or time)
    forward(kit.joined(f, left, right, given))
  end

  local function put(target, number, key, left)
    places:write(place_key(target, key), number, 0, 0)
    places:write("@" .. number .. ":" .. target, key, 0, 0)
    lefts:write(number .. ":" .. target, left, 0, 0)
  end

  local function leave(target, key)
    local number, count = places:get(place_key(target, key)), count_of(target)
    if not number then return end
    if number < count then
      put(target, number, places:get("@" .. count .. ":" .. target), (lefts:get(count .. ":" .. target)))
    end
    places:erase(place_key(target, key))
    places:erase("@" .. count .. ":" .. target)
    lefts:erase(count .. ":" .. target)
    if count > 1 then places:write("#" .. target, count - 1, 0, 0) else places:erase("#" .. target) end
  end

  ---The rest are left to a row that is due at once, so that the task can pause in between.
  local function rejoin(target, first, changed_at)
    local count = count_of(target)
    for number = first, math.min(first + AT_A_TIME - 1, count) do
      emit(places:get("@" .. number .. ":" .. target), lefts:get(number .. ":" .. target), changed_at, target)
    end
    if first + AT_A_TIME > count then return end
    rest:name(first + AT_A_TIME, target, "")
    rest:write(nil, true, changed_at, context.source_time)
  end

  return function(left, order)
    stage.step = id
    local action, key, target = order:sub(1, 1), order:sub(2), event.key
    if action == "-" or action == "!" then leave(target, key) end
    if action == "-" then return end
    if action == "!" then return emit(key, nil, context.time, target) end
    if rawequal(left, kit.tombstone) then left = nil end
    if action == "=" then return emit(key, left, context.time, nil) end
    local number = places:get(place_key(target, key))
    if not number then
      number = count_of(target) + 1
      places:write("#" .. target, number, 0, 0)
    end
    put(target, number, key, left)
    emit(key, left, context.time, target)
  end, {
    port = function(row)
      copy_right(row)
      rejoin(event.key or "", 1, context.time)
    end,
    rest = function(_, changed_at) rejoin(event.key or "", stage.due, changed_at) end,
  }
end

---Keeps what each key last added to which group, and sends each group what comes and what goes.
function steps.contribute(parts)
  local id, f, forward, stage, event = parts.id, parts.f, parts.forward, parts.stage, parts.event
  local added, tombstone, optional_key = parts.rows.rows, parts.kit.tombstone, parts.kit.optional_key
  local contribution = {}
  return function(row)
    stage.step = id
    local key, group, value = event.key or "", nil, nil
    if not rawequal(row, tombstone) then
      group, value = f(row)
      group = not rawequal(value, tombstone) and optional_key(group) or nil
      if rawequal(value, nil) then value = row end
    end
    local old = added:get(key)
    if group then
      contribution[1], contribution[2] = group, value
      added:write(key, contribution, 0, 0)
    elseif old then
      added:erase(key)
    end
    if old and old[1] ~= group then
      event.key = old[1]
      forward(tombstone, old[2])
    end
    if not group then return end
    event.key = group
    if old and old[1] == group then return forward(value, old[2]) end
    return forward(value)
  end
end

---Holds each key's last change until the checkpoint interval that it falls in has passed.
function steps.cache(parts)
  local id, forward, stage, context, event = parts.id, parts.forward, parts.stage, parts.context, parts.event
  local waiting, shown, kit = parts.rows.waiting, parts.rows.shown, parts.kit
  local interval = kit.checkpoint_interval()
  return function(row)
    stage.step = id
    local now = waiting:now()
    waiting:name(now - now % interval + interval, event.key or "", "")
    waiting:write(nil, row, context.time, context.source_time)
  end, {
    waiting = function(row, time)
      context.time = time
      if not rawequal(row, kit.tombstone) then
        shown:write(event.key or "", true, 0, 0)
      elseif not shown:erase(event.key or "") then
        return
      end
      forward(row)
    end,
  }
end

function steps.to_stream(parts)
  local forward, pass_on_alone = parts.forward, parts.kit.pass_on_alone
  local id, stage, may_change = parts.id, parts.stage, parts.kit.can_change(parts.node.consumers)
  return function(row)
    stage.step = id
    pass_on_alone(id, "results", row, forward, not may_change)
  end
end

return steps
