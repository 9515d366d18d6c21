-- Decodes random JSON, and does the same random things to it and to a twin made of plain tables.
local neap = require "neap"

local seed = neap.param("seed", 1)
local null, random = neap.null, math.random

local SCALARS = {
  { "0", 0 }, { "-12", -12 }, { "7.0", 7 }, { "1e3", 1000 }, { "0.25", 0.25 }, { "true", true }, { "false", false },
  { "null", null }, { '""', "" }, { '"text"', "text" }, { '"a\\n\\u00e9\\"b"', 'a\né"b' },
  { "123456789012345678901", neap.int "123456789012345678901" },
}
local KEYS = { { '""', "" }, { '"\\u0061"', "a" }, { '"q\\"k"', 'q"k' }, { '"é"', "é" } }
for _, name in ipairs { "a", "b", "c", "ab", "a-long-key-1", "a-long-key-2" } do
  KEYS[#KEYS + 1] = { '"' .. name .. '"', name }
end
local FEW_KEYS = #KEYS
for i = 1, 90 do KEYS[#KEYS + 1] = { '"k' .. i .. '"', "k" .. i } end

local function space()
  return random(4) == 1 and " " or ""
end

-- A twin's `kind` is "object" if it stands for decoded JSON, where null reads as nil and order counts.
local function generate(depth)
  local pick = depth == 0 and 0 or depth > 3 and 9 or random(8)
  if pick > 3 then return unpack(SCALARS[random(#SCALARS)]) end
  local parts, twin = {}, { kind = pick == 3 and "array" or "object", items = {}, order = {} }
  local wide = pick == 0 and random(5) == 1
  for i = 1, random(0, wide and 120 or 5) do
    local text, value = generate(depth + (wide and 3 or 1))
    local key = KEYS[random(wide and #KEYS or FEW_KEYS)]
    if twin.kind == "array" then
      parts[i], twin.items[i] = space() .. text .. space(), value
    else
      parts[i], twin.items[key[2]] = space() .. key[1] .. space() .. ":" .. space() .. text .. space(), value
      twin.order[key[2]] = i
    end
  end
  twin.clock = #parts
  return (twin.kind == "array" and "[%s]" or "{%s}"):format(table.concat(parts, ",") .. space()), twin
end

local function same(actual, twin)
  if type(twin) ~= "table" then return assert(actual == twin, tostring(actual) .. " ~= " .. tostring(twin)) end
  assert(type(actual) == "table" and getmetatable(actual) == nil and #actual == #twin.items)
  local count, position = 0, 0
  for key, value in pairs(actual) do
    assert(twin.items[key] ~= nil, "an extra key")
    same(value, twin.items[key])
    if twin.kind == "object" and type(key) == "string" then
      assert(twin.order[key] > position, "out of order")
      position = twin.order[key]
    end
    count = count + 1
  end
  for _ in pairs(twin.items) do count = count - 1 end
  assert(count == 0, "a missing key")
end

local function assign(twin, key, value)
  if twin.items[key] == nil then
    twin.clock = twin.clock + 1
    twin.order[key] = twin.clock
  end
  twin.items[key] = value
end

local function fresh_value()
  local text, twin = generate(2)
  return neap.json.decode(text), twin
end

local ON_OBJECTS = {
  function(object, twin, key)
    local expected = twin.items[key]
    assert(neap.is_null(object, key) == (expected == null))
    if expected == null then expected = nil end
    same(object[key], expected)
    assert(rawequal(object[key], rawget(object, key)))
  end,
  function(object, twin, key)
    local value, value_twin = fresh_value()
    if random(2) == 1 then object[key] = value else rawset(object, key, value) end
    assign(twin, key, value_twin)
  end,
  function(object, twin, key)
    object[key], twin.items[key] = nil, nil
  end,
  function(object, twin)
    for key in next, object do
      if type(key) == "string" and random(4) == 1 then
        object[key], twin.items[key] = nil, nil
      elseif type(key) == "string" and random(4) == 1 then
        object[key], twin.items[key] = 5, 5
      end
    end
  end,
  function(object, twin)
    table.insert(object, "item")
    table.insert(twin.items, "item")
    same(object, twin)
    assert(object[0] == nil and table.concat(object) == "item" and table.remove(object) == table.remove(twin.items))
  end,
}

local ON_ARRAYS = {
  function(array, twin)
    local at, value, value_twin = random(#array + 1), fresh_value()
    table.insert(array, at, value)
    table.insert(twin.items, at, value_twin)
  end,
  function(array, twin)
    local at = random(math.max(#array, 1))
    same(table.remove(array, at), (table.remove(twin.items, at)))
  end,
  same,
}

local function operate(actual, twin)
  local key = twin.kind == "array" and random(3) or KEYS[random(random(2) == 1 and #KEYS or FEW_KEYS)][2]
  if type(twin.items[key]) == "table" and random(2) == 1 then return operate(actual[key], twin.items[key]) end
  local operations = twin.kind == "array" and ON_ARRAYS or ON_OBJECTS
  operations[random(#operations)](actual, twin, key)
end

local function case(number)
  math.randomseed(seed * 1000 + number)
  return generate(0)
end

local lines = {}
for number = 1, 400 do lines[number] = case(number) end

neap.from(neap.list(lines, { format = "jsonl" }))
  :map(function(event, meta)
    local text, twin = case(meta.line)
    local spare, untouched = neap.copy(event), select(2, case(meta.line))
    same(event, twin)
    assert(neap.json.encode(event) == text, "reading changed the text")
    for _ = 1, random(80) do
      operate(event, twin)
      if random(20) == 1 then event = neap.copy(event) end
    end
    same(event, twin)
    same(neap.json.decode(neap.json.encode(event)), twin)
    same(spare, untouched)
    return "agrees"
  end)
  :to(neap.stdout())
