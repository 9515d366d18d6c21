-- The builders that join steps together, under the same rule as those in lua/neap/steps.lua.

---@type table<string, neap.Builder>
local links = {}

---`f` turns a record's value into the event, if the source has a type or holds its values in Lua.
---The result takes no value: it runs the records of the open stretch.
function links.source(parts)
  local id, convert, forward, stage = parts.id, parts.f, parts.forward, parts.stage
  local C, read, document = parts.kit.C, parts.kit.read, parts.event.document
  local state, type = document[0], parts.node.endpoint.type
  local as_bytes = type ~= nil and type.from_bytes ~= nil
  local has_envelopes, tombstone = parts.node.endpoint.class.has_envelopes, parts.kit.tombstone
  local needs_key = parts.given.needs_key
  local event, context, envelope, ffi_string = parts.event, parts.context, stage.envelope, parts.kit.ffi_string
  return function()
    while true do
      local found = C.stage_next_record(stage, as_bytes)
      if found == C.FOUND_NOTHING then return end
      if has_envelopes then
        event.key = needs_key and context.lineage ~= 0 and envelope.key ~= nil
          and ffi_string(envelope.key, envelope.key_length)
      end
      local value = tombstone
      if not has_envelopes or found ~= C.FOUND_TOMBSTONE then
        value = read(document, state, found)
        if convert then
          stage.step = id
          value = convert(value)
        end
      end
      if not rawequal(value, nil) then forward(value) end
    end
  end
end

---`forward` is a table here, with a handler for each step and timed keyspace of a level, and `f`
---reads a value. The result runs the messages and timers of the open stretch.
function links.level(parts)
  local read, handlers, stage, event = parts.f, parts.forward --[[@as table]], parts.stage, parts.event
  local C, ffi_string = parts.kit.C, parts.kit.ffi_string
  return function()
    while C.stage_next_unit(stage) do
      local entry = stage.entry
      event.key = stage.key ~= nil and ffi_string(stage.key, stage.key_length)
      if entry < 0 then
        handlers[entry]()
      else
        local value = read()
        if stage.has_companion then handlers[entry](value, (read())) else handlers[entry](value) end
      end
    end
  end
end

---Passes a value to `given.to`, at a later level. A failure is the sending node's.
function links.send(parts)
  local id, stage, event, kit = parts.id, parts.stage, parts.event, parts.kit
  local C, anchor, entry, level = kit.C, kit.anchor, parts.given.to.id, parts.given.to.level
  return function(value, companion)
    local key = event.key or nil
    anchor[0], anchor[1] = companion, value
    if C.stage_send(stage, level, entry, key, key and #key or 0) ~= C.ENCODE_DONE then
      stage.step = id
      kit.raise_encoding()
    end
  end
end

---Counts what a node passes on.
function links.count(parts)
  local forward, counts = parts.forward, parts.stage.counts + parts.id
  return function(value, companion)
    counts.passed = counts.passed + 1
    return forward(value, companion)
  end
end

---Sends a value to `f`, in a copy if `given.copies`, and then to `forward`.
function links.fork(parts)
  local first, rest, isolate, copies = parts.f, parts.forward, parts.event.isolate, parts.given.copies
  return function(value)
    first(copies and isolate(value) or value)
    return rest(value)
  end
end

---Gives an event its key, time, window and lineage back after `forward`, for the branches that come later.
function links.preserve(parts)
  local forward, context, event = parts.forward, parts.context, parts.event
  return function(value, companion)
    local key, time, source_time, is_stamped = event.key, context.time, context.source_time, context.is_stamped
    local has_window, window_start, window_end = context.has_window, context.window_start, context.window_end
    local lineage = context.lineage
    forward(value, companion)
    context.lineage = lineage
    event.key, context.time, context.source_time, context.is_stamped = key, time, source_time, is_stamped
    context.has_window, context.window_start, context.window_end = has_window, window_start, window_end
  end
end

---Wraps a script's function that declares meta after `given.count` arguments.
function links.with_meta(parts)
  local f, meta = parts.f, parts.event.meta
  if parts.given.count == 1 then return function(a) return f(a, (meta())) end end
  return function(a, b) return f(a, b, (meta())) end
end

---Starts a timer's unit for a handler that takes the row's value, time and stamp.
function links.timer(parts)
  local id, handler, stage, event = parts.id, parts.forward --[[@as function]], parts.stage, parts.event
  local rows, is_keyed = parts.given.rows, parts.node.flow.arrives_keyed
  return function()
    stage.step = id
    -- Rows of a stream with no key are stored under the empty one. So are those of records that came with none.
    if event.key == "" and not is_keyed then event.key = false end
    handler(rows:opened())
  end
end

return links
