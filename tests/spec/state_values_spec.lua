-- What values, keys and meta are after they have crossed a key or been in state.
local Stateful = require "tests.support.stateful"

local job
before_each(function() job = Stateful.new() end)
after_each(function() job:close() end)

-- Each gives back the events of `from`, after holding them in its own way.
local CROSSINGS = {
  process = [[from:process("s", function(e, state, meta)
    state.held = e
    neap.timer(meta.time + 1)
  end, { on_timer = function(state) return state.held end })]],
  dedupe = 'from:dedupe("s", function() return 1 end)',
  batch = 'from:batch("s", { count = 9 }):flat_map(function(list) return list end)',
  window = 'from:window { size = "1s" }:reduce("s", { add = math.max })',
  ["a join of streams"] = 'from:left_join(from:filter(function() end), function(e) return e end, '
    .. '{ name = "s", within = "1s" })',
  ["a group"] = 'from:to_table("s"):group_by(function() return 1 end):reduce("g", { add = math.max, sub = math.max })'
    .. ":to_stream()",
  ["a join by foreign key"] = 'from:to_table("s"):join(from:to_table "r", function(_, e) return e end, '
    .. '{ on = function() return "a" end }, { cache = true }):to_stream()',
}

for step, crossing in pairs(CROSSINGS) do
  describe("through " .. step .. " and a restart,", function()
    local function cross(line, before, after)
      job.space:write("in.jsonl", line .. "\n")
      job:script(before .. "\n" .. crossing .. after .. ':to(neap.file "out.jsonl")')
      job:output ""
      job:output("", "--data data --final --workers 3")
      return job.space:read "out.jsonl"
    end

    it("untouched bytes stay, and new members follow them", function()
      local members = '"t":1, "k" : "a","w":7.0,"e":1E2,"s":"\\u0041\\/","n":null,"p":[ ],"q":{},"z":-0,'
        .. '"big":340282366920938463463374607431768211455,"deep":{"b":[1.50, {"y":1,"x":2}]}'
      assert.equal("{" .. members .. ',"z1":1,"a2":2}\n', cross("{" .. members .. "}",
        "local from = timed():map(function(e) e.z1 = 1 return e end)", ":map(function(e) e.a2 = 2 return e end)"))
    end)

    it("a record keeps its methods, its order and the records inside it", function()
      assert.equal('[6,{"z":3,"lines":[{"qty":2}],"at":"2020-01-01T00:00:00.007Z"}]\n', cross('{"k":"a","t":1}', [[
        local Line = neap.record("Line", { { "qty", "integer" } })
        local Order = neap.record("Order", { { "z", "integer" }, { "lines", { Line } }, { "at", "time" } })
        function Line:times(n) return self.qty * n end
        function Order:total() return self.lines[1]:times(self.z) end
        local from = timed():map(function() return Order { z = 3, lines = { { qty = 2 } }, at = 1577836800007 } end)
      ]], ":map(function(order) return { order:total(), order } end)"))
    end)
  end)
end

describe("a table with another metatable", function()
  for place, steps in pairs {
    ["cross a key"] = 'keyed():map(made):process("p", count)',
    ["enter state"] = 'keyed():process("p", function(_, state) state.held = made() return 1 end)',
  } do
    it("cannot " .. place, function()
      job:script("local function made() return setmetatable({}, { __index = {} }) end show(" .. steps .. ")")
      assert.matches("neap.record", job:log(3, "a", ""))
    end)
  end
end)

describe("a key", function()
  it("is a number's exact digits, or a list's JSON text", function()
    job:script 'show(keyed():process("p", count))'
    assert.equal('7=1 7=2 7=3 1.5=1 1000000000000000=1 9007199254740993=1 9007199254740992=1 ["a",1]=1 ["a",1]=2',
      job:output('{"k":7} {"k":7.0} {"k":"7"} {"k":1.5} {"k":1e15} {"k":9007199254740993} {"k":9007199254740992}'
        .. ' {"k":["a",1]} {"k":["\\u0061",1.0]}'))
  end)

  it("cannot be nil, null or too long", function()
    job:script 'show(keyed():process("p", count))'
    job:log(3, '{} {"k":null} ' .. ("x"):rep(65537))
    local messages = {}
    for i, letter in ipairs(job:dead_letters()) do messages[i] = letter.message end
    assert.same({ "the key is nil", "the key is nil", "the key has 65537 bytes; the limit is 65536" }, messages)
  end)

  it("comes with the event's time and origin", function()
    job:script [[
      show(timed():process("p", function(e) return e end):dedupe("d", function(e) return e.t end)
        :map(function(_, meta) return { meta.time, meta.partition, meta.offset, meta.source_time > 1e12 } end))]]
    assert.equal('a=[5,"in.jsonl",0,true] b=[3,"in.jsonl",16,true]', job:output "a@5 b@3")
  end)
end)

describe("after a key, with any number of workers,", function()
  local function many(count)
    local events = {}
    for n = 1, count do events[n] = ('{"k":%d,"v":%d,"pad":"%s"}'):format(n * 7 % 50, n, ("x"):rep(100)) end
    return table.concat(events, " ")
  end

  local function assert_always(expected, letters)
    job:feed(many(3000))
    for _, workers in ipairs { 1, 2, 5 } do
      local result = job:run("", "--workers " .. workers)
      assert.equal(letters, select(2, result.err:gsub("dead letter: ", "")), result.err)
      assert.equal(expected, job.space:read "out.csv")
    end
  end

  it("CSV takes its columns from the first event, and an event outside them leaves no state", function()
    job:script [[
      keyed():process("p", function(e, state)
        return { n = count(e, state), v = e.v, first = e.v == 1 or nil, stray = e.v % 1000 == 2 or nil }
      end):to(neap.file "out.csv")]]
    local lines, counts = { "first,n,v\n" }, {}
    for n = 1, 3000 do
      if n % 1000 ~= 2 then
        counts[n % 50] = (counts[n % 50] or 0) + 1
        lines[#lines + 1] = ("%s,%d,%d\n"):format(n == 1 or "", counts[n % 50], n)
      end
    end
    assert_always(table.concat(lines), 3)
  end)

  it("map_batch keeps order, keys and meta, and a failure costs one event", function()
    job:script [[
      keyed():process("before", function(e, state) return { v = e.v, before = count(e, state) } end)
        :map_batch(function(values, metas)
          for i, e in ipairs(values) do
            assert(#values <= 64 and e.v % 1000 ~= 2 and metas[i].key == tostring(e.v * 7 % 50))
            values[i] = e.v % 3 > 0 and e
          end
          return values
        end, { count = 64 })
        :process("after", function(e, state) e.after = count(e, state) return e end)
        :to(neap.file "out.csv")]]
    local lines, counts = { "after,before,v\n" }, {}
    for n = 1, 3000 do
      if n % 1000 ~= 2 and n % 3 > 0 then
        counts[n % 50] = (counts[n % 50] or 0) + 1
        lines[#lines + 1] = ("%d,%d,%d\n"):format(counts[n % 50], math.ceil(n / 50), n)
      end
    end
    assert_always(table.concat(lines), 3)
  end)
end)

it("two branches of a table do not see each other's changes, nor does its store", function()
  job:script [[
    local function marked(mark) return function(v) v[#v + 1] = mark return v end end
    local t = rows():to_table "t"
    show(t:map(marked(1)):to_stream():merge(t:to_stream():map(marked(2)), t:map(marked(3)):to_stream()))]]
  assert.equal("a=[0,1] a=[0,2] a=[0,3]", job:output "a=[0]")
  assert.equal("[0]", job:get "t a")
end)

it("a seed is copied for each key", function()
  job:script [[
    show(rows():reduce("lists", { seed = { items = neap.array() }, add = function(total, v)
      table.insert(total.items, v)
      return total
    end }):to_stream())]]
  assert.equal('a={"items":[1]} b={"items":[2]} a={"items":[1,3]}', job:output "a=1 b=2 a=3")
end)
