-- The builders of windows, under the rule of lua/neap/steps.lua. A window's total is a row that is
-- due at the window's end, with its start as the row's time; closing it is that row's firing.

---@type table<string, neap.Builder>
local steps = {}

function steps.fixed(parts)
  local id, forward, stage, context, event = parts.id, parts.forward, parts.stage, parts.context, parts.event
  local rows, kit, given = parts.rows.rows, parts.kit, parts.given
  local size, every, updates = given.size, given.every or given.size, given.updates
  local add, seed, fold, enter_window = parts.call(given.add, 2), kit.seeder(given.seed), kit.fold, kit.enter_window
  local has_lineage = parts.node.flow.has_lineage

  local function update(value, start)
    local key, time, source_time = event.key or "", context.time, context.source_time
    stage.step = id
    rows:name(start + size, key, "")
    local total, _, earliest = rows:get(nil)
    local own_lineage = has_lineage and context.lineage
    local lineage = own_lineage and earliest and rows:add_lineage(own_lineage)
    context.has_window, context.window_start, context.window_end = true, start, start + size
    total, earliest = fold(total, value, seed, add), math.min(earliest or source_time, source_time)
    if lineage then context.lineage = lineage end
    if rawequal(total, kit.tombstone) then rows:erase(nil) else rows:write(nil, total, start, earliest) end
    if updates then
      local is_stamped = context.is_stamped
      enter_window(start, start + size, earliest)
      forward(total)
      context.time, context.source_time, context.is_stamped = time, source_time, is_stamped
    end
    if lineage then context.lineage = own_lineage end
  end

  local function close(total, start, earliest)
    enter_window(start, stage.due, earliest)
    if not updates then forward(total) end
  end

  return function(value)
    stage.step = id
    local time, late = context.time, rows:late_through()
    local last = time - time % every
    if last + size <= late then kit.refuse_late(time, late - last - size, given.grace) end
    if every < size then
      local open_after = math.max(time, late) - size
      for start = open_after - open_after % every + every, last - every, every do
        update(event.isolate(value), start)
      end
    end
    update(value, last)
  end, { rows = close }
end

---`open` lists each key's sessions in order, as the times of their first and last events.
function steps.session(parts)
  local id, forward, stage, context, event = parts.id, parts.forward, parts.stage, parts.context, parts.event
  local rows, open, kit, given = parts.rows.rows, parts.rows.open, parts.kit, parts.given
  local gap, updates = given.gap, given.updates
  local add, merge, seed = parts.call(given.add, 2), parts.call(given.merge, 2), kit.seeder(given.seed)
  local has_lineage = parts.node.flow.has_lineage

  local function save(key, list)
    if #list > 0 then open:write(key, list, 0, 0) else open:erase(key) end
  end

  local function close(total, start, earliest)
    local key = event.key or ""
    local list, at = open:get(key), 1
    while list[at] ~= start do at = at + 2 end
    table.remove(list, at)
    table.remove(list, at)
    save(key, list)
    kit.C.stage_keep(stage)
    kit.enter_window(start, stage.due, earliest)
    if not updates then forward(total) end
  end

  ---Takes out the sessions from `from` to `to` in the list, and joins their totals.
  local function take(key, list, from, to)
    local total, earliest, lineage = nil, context.source_time, context.lineage
    for _ = from, to, 2 do
      table.remove(list, from)
      rows:name(table.remove(list, from) + gap, key, "")
      local part, _, since = rows:get(nil)
      if has_lineage then lineage = rows:add_lineage(lineage) end
      rows:erase(nil)
      if not rawequal(total, nil) then part = kit.accumulated(merge(total, part), "merge") end
      total, earliest = part, math.min(earliest, since --[[@as number]])
    end
    return total, earliest, lineage
  end

  return function(value)
    stage.step = id
    local key, time = event.key or "", context.time
    local list = open:get(key) or {}
    local to = #list - 1
    while to > 0 and list[to] - gap > time do to = to - 2 end
    local from = to + 2
    while from > 1 and list[from - 1] + gap >= time do from = from - 2 end
    local first, last = time, time
    if from <= to then first, last = math.min(time, list[from]), math.max(time, list[to + 1]) end
    local late = rows:late_through()
    if last + gap <= late then kit.refuse_late(time, late - last - gap, given.grace) end
    context.has_window, context.window_start, context.window_end = true, first, last + gap
    local total, earliest, lineage = take(key, list, from, to)
    total = kit.fold(total, value, seed, add)
    context.lineage = lineage
    if not rawequal(total, kit.tombstone) then
      table.insert(list, from, last)
      table.insert(list, from, first)
      rows:name(last + gap, key, "")
      rows:write(nil, total, first, earliest)
    end
    save(key, list)
    if updates then
      kit.enter_window(first, last + gap, earliest)
      forward(total)
    end
  end, { rows = close }
end

return steps
