-- Twins of the steps on tables. Every table keeps all its rows, and a step works a row out anew
-- whenever something that it depends on changes.
local streams = require "tests.twins.streams"
local values = require "tests.twins.values"

local tombstone = values.tombstone

local tables = {}

local function new_table(inputs, name)
  local run = inputs[1].run
  local node = run:node(inputs)
  node.store = run:store()
  if name then run.tables[name] = node.store end
  return node
end

-- nil or a tombstone deletes, which is passed on only if there was a row.
local function set_row(node, cause, key, value)
  if value == tombstone then value = nil end
  if value == nil and node.store.rows[key] == nil then return end
  node.store:put(key, value)
  node:send(cause, value == nil and tombstone or value, { key = key })
end

local function derive(input, name, row_for)
  local node = new_table({ input }, name)
  input:listen(function(event) set_row(node, event, streams.slot(event), row_for(event, node)) end)
  return node
end

function tables.to_table(input, name)
  return derive(input, name, function(event) return event.value end)
end

function tables.reduce(input, name, options)
  return derive(input, name, function(event, node)
    return streams.fold(options, node.store:get(streams.slot(event)), event)
  end)
end

function tables.filter(input, f, options)
  return derive(input, options and options.name, function(event)
    return event.value ~= tombstone and f(event.value, event) and event.value or nil
  end)
end

function tables.map(input, f, options)
  return derive(input, options and options.name, function(event)
    if event.value == tombstone then return nil end
    return f(event.value, event)
  end)
end

function tables.process(input, _, f)
  local states = input.run:store()
  return derive(input, nil, function(event)
    local state = states:get(event.key) or {}
    local row = f(event.value, state, event)
    states:put(event.key, next(state) and state)
    return row
  end)
end

-- `lonely` names the sides whose rows need no partner.
function tables.join(left, right, f, options, lonely)
  local node = new_table({ left, right }, options.name)
  local pointers = {}

  local function rejoin(cause, key)
    local left_row, right_key = left.store:get(key), key
    if options.on then right_key = pointers[key] end
    local right_row = right_key and right.store:get(right_key)
    local row
    if left_row ~= nil and (right_row ~= nil or lonely.left) or right_row ~= nil and lonely.right then
      row = f(left_row, right_row, { key = key })
    end
    set_row(node, cause, key, row)
  end

  left:listen(function(event)
    if options.on then
      local target = event.value ~= tombstone and options.on(event.value, event) or nil
      pointers[event.key] = target and values.key(target)
    end
    rejoin(event, event.key)
  end)
  right:listen(function(event)
    if not options.on then return rejoin(event, event.key) end
    for key, target in pairs(pointers) do
      if target == event.key then rejoin(event, key) end
    end
  end)
  return node
end

function tables.group(input, selector, name, options)
  local node, shares = new_table({ input }, name), input.run:store()
  input:listen(function(event)
    local old, new = shares:get(event.key), nil
    if event.value ~= tombstone then
      local group, value = selector(event.value, event)
      if group ~= nil then new = { key = values.key(group), value = value == nil and event.value or value } end
    end
    shares:put(event.key, new)

    local rest = old and options.sub(node.store:get(old.key), old.value, old)
    local stays = old and new and old.key == new.key
    if old and not stays then set_row(node, event, old.key, rest) end
    if not new then return end
    if not stays then rest = node.store:get(new.key) end
    if rest == tombstone then rest = nil end
    set_row(node, event, new.key, streams.fold(options, rest, new))
  end)
  return node
end

-- Looks each event of a stream up in a table.
function tables.look_up(input, rows, f, lonely)
  local node = input.run:node { input }
  input:listen(function(event)
    local row = rows.store:get(event.key)
    if row == nil and not lonely.left then return end
    local result = f(event.value, row, event)
    if result ~= nil then node:send(event, result) end
  end)
  return node
end

return tables
