-- Twins of the steps on streams. Each takes its input's node and gives its own.
local Run = require "tests.twins.run"
local values = require "tests.twins.values"

local tombstone = values.tombstone

local streams = {}

-- A stateful step on an unkeyed stream has one state.
function streams.slot(event)
  return event.key or ""
end

-- The accumulator after `event`.
function streams.fold(options, accumulator, event)
  if accumulator == nil then
    if options.seed == nil then return event.value end
    accumulator = type(options.seed) == "function" and options.seed() or values.copy(options.seed)
  end
  return options.add(accumulator, values.copy(event.value), event)
end

local function step(input, handle)
  local node = input.run:node { input }
  input:listen(function(event) handle(node, event) end)
  return node
end

function streams.map(input, f)
  return step(input, function(node, event)
    local result = tombstone
    if event.value ~= tombstone then result = f(event.value, event) end
    if result ~= nil then node:send(event, result) end
  end)
end

function streams.filter(input, f)
  return step(input, function(node, event)
    if event.value == tombstone or f(event.value, event) then node:send(event, event.value) end
  end)
end

function streams.flat_map(input, f)
  return step(input, function(node, event)
    for _, item in ipairs(f(event.value, event)) do node:send(event, item) end
  end)
end

-- What follows is another stage.
function streams.key_by(input, f)
  return step(input, function(node, event)
    local key = f(event.value, event)
    if key == nil then Run.refuse("no key", event) end
    node.run:afterwards(function()
      node.run:attempt(function() node:send(event, event.value, { key = values.key(key) }) end)
    end)
  end)
end

-- A map, one event at a time. After a step with state, it starts another stage.
function streams.enrich(input, f)
  local run = input.run
  local follows_state = #run.stores > (run.stores_before_enrich or 0)
  run.stores_before_enrich = #run.stores
  if not follows_state then return streams.map(input, f) end
  return streams.map(step(input, function(node, event)
    run:afterwards(function() run:attempt(function() node:send(event, event.value) end) end)
  end), f)
end

function streams.dedupe(input, _, f)
  local seen = input.run:store()
  return step(input, function(node, event)
    local id = values.key(f(event.value, event))
    if seen:get(id) then return end
    seen:put(id, true)
    node:send(event, event.value)
  end)
end

function streams.batch(input, _, limits)
  local run, held = input.run, input.run:store()
  local node = step(input, function(node, event)
    local list = held:get(streams.slot(event)) or {}
    list[#list + 1] = event.value
    local bytes = 0
    for _, item in ipairs(list) do bytes = bytes + #values.encode(item) end
    local full = #list >= (limits.count or math.huge) or bytes >= (limits.bytes or math.huge)
    held:put(streams.slot(event), not full and list or nil)
    if full then node:send(event, list) end
  end)
  function node.on_pause()
    for _, slot in ipairs(values.sorted_keys(held.rows)) do
      run:attempt(function() node:send({ key = slot ~= "" and slot or nil }, held.rows[slot]) end)
    end
    held.rows = {}
  end
  function node.on_time()
    if node.time == math.huge then node.on_pause() end
  end
  return node
end

local function earliest(timers, now)
  local first
  for slot, by_id in pairs(timers.rows) do
    for id, time in pairs(by_id) do
      if time <= now and (not first or time < first.time or time == first.time and slot < first.slot) then
        first = { slot = slot, id = id, time = time }
      end
    end
  end
  return first
end

function streams.process(input, _, f, options)
  local run = input.run
  local node, states, timers = run:node { input }, run:store(), run:store()

  local function set_timer(slot, id, time)
    local by_id = timers:get(slot) or {}
    by_id[id or ""] = time
    timers:put(slot, next(by_id) and by_id)
  end

  local function call(event, invoke)
    local slot, results = streams.slot(event), {}
    local state = states:get(slot) or {}
    run.emit = function(value) results[#results + 1] = values.copy(value) end
    -- Timers that are set after the end of input are dropped.
    run.set_timer = function(id, time) set_timer(slot, id, node.time < math.huge and time or nil) end
    local result = invoke(state)
    results[#results + 1] = result
    states:put(slot, next(state) and state)
    for _, value in ipairs(results) do node:send(event, value) end
  end

  input:listen(function(event)
    call(event, function(state) return f(event.value, state, event) end)
    run:afterwards(node.on_time)
  end)

  -- A timer is spent even if its function raises.
  function node.on_time()
    for timer in function() return earliest(timers, node.time) end do
      local event = { key = timer.slot ~= "" and timer.slot or nil, time = timer.time }
      run:attempt(function() set_timer(timer.slot, timer.id, nil) end)
      run:attempt(function() call(event, function(state) return options.on_timer(state, event) end) end)
    end
  end
  return node
end

return streams
