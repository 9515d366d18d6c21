-- The builders of joins on streams, under the rule of lua/neap/steps.lua.

---@type table<string, neap.Builder>
local steps = {}

---A stream's events against a table's rows.
function steps.lookup(parts)
  local id, forward, stage, event, kit = parts.id, parts.forward, parts.stage, parts.event, parts.kit
  local f, rows, keeps_unmatched = parts.call(parts.node.f, 2), parts.rows.right, parts.given.keeps_left
  return function(value)
    stage.step = id
    local row = rows:get(event.key or "")
    if rawequal(row, nil) and not keeps_unmatched then return end
    local result = kit.required(f(value, row))
    if not rawequal(result, nil) then return forward(result) end
  end, { port = kit.copier(parts, "right") }
end

---Two streams, by time. Each side's events wait in buckets as wide as `within`, so that a match is
---in one of three, and a bucket is dropped when no event that is in time can match it any more.
---An event that must come out even if unmatched also has a row in `alone`, which a match removes.
function steps.within(parts)
  local id, forward, stage, context, event = parts.id, parts.forward, parts.stage, parts.context, parts.event
  local items, buckets, alone = parts.rows.rows, parts.rows.buckets, parts.rows.alone
  local f, kit, within = parts.call(parts.node.f, 2), parts.kit, parts.given.within
  local keeps = { l = parts.given.keeps_left, r = parts.given.keeps_right }
  local width, has_lineage = math.max(within, 1), parts.node.flow.has_lineage

  local function item_key(side, bucket, number, key)
    return side .. bucket .. ":" .. number .. ":" .. key
  end

  local function count_in(side, bucket, key)
    buckets:name((bucket + 1) * width - 1, key, side)
    return buckets:get(nil) or 0
  end

  local function emit(side, own, other)
    stage.step = id
    local result
    if side == "l" then result = kit.required(f(own, other)) else result = kit.required(f(other, own)) end
    if not rawequal(result, nil) then forward(result) end
  end

  local function is_earlier(a, b)
    return a.time < b.time or a.time == b.time and a.number < b.number
  end

  local function find_matches(side, key, time)
    local matches = {}
    for bucket = math.floor((time - within) / width), math.floor((time + within) / width) do
      for number = 1, count_in(side, bucket, key) do
        local name = item_key(side, bucket, number, key)
        local at = items:has(name) and stage.header.time
        if math.abs(at - time) <= within then matches[#matches + 1] = { name = name, number = number, time = at } end
      end
    end
    if #matches > 1 then table.sort(matches, is_earlier) end
    return matches
  end

  local function alone_suffix(side, number)
    return ("%s%010d"):format(side, number)
  end

  local function arrive(side, other_side, value)
    stage.step = id
    local key, time, source_time, late = event.key or "", context.time, context.source_time, alone:late_through()
    if time <= late then kit.refuse_late(time, late - time, parts.given.grace) end
    local bucket, matches = math.floor(time / width), find_matches(other_side, key, time)
    local number = count_in(side, bucket, key) + 1
    buckets:write(nil, number, 0, 0)
    items:write(item_key(side, bucket, number, key), value, time, source_time)
    if #matches == 0 and keeps[side] then alone:set_timer(time, key, alone_suffix(side, number)) end
    local lineage = context.lineage
    for i, match in ipairs(matches) do
      alone:name(match.time, key, alone_suffix(other_side, match.number))
      if keeps[other_side] then alone:erase(nil) end
      local other, _, since = items:get(match.name)
      context.time, context.source_time = math.max(time, match.time), math.min(source_time, since --[[@as number]])
      context.is_stamped = false
      if has_lineage then context.lineage = items:add_lineage(lineage) end
      emit(side, i < #matches and event.isolate(value) or value, other)
    end
  end

  local function left_alone(own) emit("l", own, nil) end
  local function right_alone(own) emit("r", own, nil) end

  local function give_up_waiting()
    local suffix = kit.ffi_string(stage.suffix, stage.suffix_length)
    local side, bucket = suffix:sub(1, 1), math.floor(stage.due / width)
    local value = items:get(item_key(side, bucket, tonumber(suffix:sub(2)), event.key or ""))
    if side == "l" then return kit.pass_on_alone(id, "left_alone", value, left_alone) end
    return kit.pass_on_alone(id, "right_alone", value, right_alone)
  end

  local function drop_bucket(count)
    local side, bucket = kit.ffi_string(stage.suffix, 1), math.floor(stage.due / width)
    for number = 1, count do items:erase(item_key(side, bucket, number, event.key or "")) end
  end

  return function(value) arrive("l", "r", value) end, {
    port = function(value) arrive("r", "l", value) end, alone = give_up_waiting, buckets = drop_bucket,
    left_alone = keeps.l and left_alone or nil, right_alone = keeps.r and right_alone or nil,
  }
end

return steps
