-- Twins of the steps that wait for event time: windows, and joins of two streams.
local Run = require "tests.twins.run"
local streams = require "tests.twins.streams"
local values = require "tests.twins.values"

local duration = values.duration

local DEFAULT_GRACE = "5s"

local windows = {}

-- Every item in the store's lists that `is_due`, by `time_of`, then key, then place in its list.
local function due_items(store, is_due, time_of)
  local due = {}
  for slot, list in pairs(store.rows) do
    for place, item in ipairs(list) do
      if is_due(item) then due[#due + 1] = { slot = slot, place = place, item = item, time = time_of(item) } end
    end
  end
  table.sort(due, function(a, b)
    if a.time ~= b.time then return a.time < b.time end
    if a.slot ~= b.slot then return a.slot < b.slot end
    return a.place < b.place
  end)
  return due
end

local function select_from(list, wanted)
  local chosen, others = {}, {}
  for _, item in ipairs(list or {}) do table.insert(wanted(item) and chosen or others, item) end
  return chosen, others
end

-- A kind of window says when one is closed, and which ones an event goes to. `claim` takes the
-- key's open windows, and gives those for the event and those that it leaves alone.
local function fixed_windows(shape, grace)
  local size, every = duration(shape.size), duration(shape.every or shape.size)
  local kind = {}
  function kind.is_closed(window, now) return now >= window.stop + grace end
  function kind.claim(open, time)
    local claimed = {}
    for start = math.floor((time - size) / every) * every, time, every do
      if time < start + size then
        local found
        found, open = select_from(open, function(window) return window.start == start end)
        claimed[#claimed + 1] = found[1] or { start = start, stop = start + size }
      end
    end
    return claimed, open
  end
  return kind
end

local function session_windows(shape, grace, merge)
  local gap = duration(shape.gap)
  local kind = {}
  function kind.is_closed(window, now) return now > window.stop + grace end
  function kind.claim(open, time)
    local near, far = select_from(open, function(window) return window.start - gap <= time and time <= window.stop end)
    table.sort(near, function(a, b) return a.start < b.start end)
    local session = { start = time, stop = time + gap }
    for _, window in ipairs(near) do
      session.start, session.stop = math.min(session.start, window.start), math.max(session.stop, window.stop)
      session.total = session.total == nil and window.total or merge(session.total, window.total)
    end
    return { session }, far
  end
  return kind
end

function windows.reduce(input, shape, options)
  local run, grace = input.run, duration(shape.grace or DEFAULT_GRACE)
  local kind = (shape.gap and session_windows or fixed_windows)(shape, grace, options.merge)
  local node, open = run:node({ input }, grace + (shape.gap and 1 or 0)), run:store()

  local function is_closed(window) return kind.is_closed(window, node.time) end
  local function send(cause, window)
    node:send(cause, window.total, { time = window.stop - 1, window_start = window.start, window_end = window.stop })
  end

  input:listen(function(event)
    local claimed, kept = kind.claim(open:get(streams.slot(event)), event.time)
    local _, targets = select_from(claimed, is_closed)
    if #targets == 0 then Run.refuse("late", event) end
    for _, window in ipairs(targets) do
      window.total = streams.fold(options, window.total, event)
      kept[#kept + 1] = window
      if options.updates then send(event, window) end
    end
    open:put(streams.slot(event), kept)
  end)

  function node.on_time()
    for _, due in ipairs(due_items(open, is_closed, function(window) return window.stop end)) do
      local _, kept = select_from(open.rows[due.slot], is_closed)
      open.rows[due.slot] = kept[1] and kept
      if not options.updates then
        run:attempt(function() send({ key = due.slot ~= "" and due.slot or nil }, due.item) end)
      end
    end
  end
  return node
end

-- It forgets no event. `lonely` names the sides whose unmatched events come out.
function windows.join(left, right, f, options, lonely)
  local run, within = left.run, duration(options.within)
  local patience = within + duration(options.grace or DEFAULT_GRACE)
  local node, waiting = run:node({ left, right }, patience), run:store()
  local history, arrivals = {}, 0

  local function is_over(entry) return node.time > entry.time + patience end
  local function send(cause, time, sides)
    local result = f(values.copy(sides.left), values.copy(sides.right), { key = cause.key, time = time })
    if result ~= nil then node:send(cause, result, { time = time }) end
  end

  local function arrive(side, event)
    if is_over(event) then Run.refuse("late", event) end
    local function matches(other) return other.side ~= side and math.abs(other.time - event.time) <= within end
    local partners = select_from(history[event.key], matches)
    table.sort(partners, function(a, b) return a.time < b.time or a.time == b.time and a.arrival < b.arrival end)
    for _, other in ipairs(partners) do
      send(event, math.max(event.time, other.time), { [side] = event.value, [other.side] = other.value })
    end

    arrivals = arrivals + 1
    local entry = { side = side, time = event.time, value = event.value, arrival = arrivals }
    local _, unmatched = select_from(waiting.rows[event.key], matches)
    if #partners == 0 then unmatched[#unmatched + 1] = entry end
    waiting:put(event.key, unmatched[1] and unmatched)
    run:afterwards(function()
      history[event.key] = history[event.key] or {}
      table.insert(history[event.key], entry)
    end)
  end

  left:listen(function(event) arrive("left", event) end)
  right:listen(function(event) arrive("right", event) end)

  function node.on_time()
    for _, due in ipairs(due_items(waiting, is_over, function(entry) return entry.time end)) do
      local _, kept = select_from(waiting.rows[due.slot], is_over)
      waiting.rows[due.slot] = kept[1] and kept
      if lonely[due.item.side] then
        run:attempt(function() send({ key = due.slot }, due.time, { [due.item.side] = due.item.value }) end)
      end
    end
  end
  return node
end

return windows
