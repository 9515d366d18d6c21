-- A script that changes between runs on one data directory.
local Stateful = require "tests.support.stateful"

local job
before_each(function() job = Stateful.new() end)
after_each(function() job:close() end)

describe("version and migrate", function()
  local function counter(options)
    job:script(([[
      show(keyed():process("counts", function(_, state)
        state.total = state.total or { n = 0 }
        state.total.n = state.total.n + 1
        return state
      end, %s))]]):format(options))
  end
  local MIGRATE = "migrate = function(old, from) return { total = old.total or { n = old.n }, from = from } end"

  before_each(function()
    job:script 'show(keyed():process("counts", count))'
    job:output "a a b"
  end)

  it("reshape each row once, and name the version that it has", function()
    counter("{ version = 2, " .. MIGRATE .. " }")
    assert.equal('a={"from":1,"total":{"n":3}} c={"total":{"n":1}} c={"total":{"n":2}}', job:output "a c c")
    counter("{ version = 3, " .. MIGRATE .. " }")
    assert.equal('a={"from":2,"total":{"n":4}} b={"from":1,"total":{"n":2}}', job:output "a b")
  end)

  it("refuse a higher version without migrate, and a lower one", function()
    counter "{ version = 2 }"
    assert.matches('p.lua:1: "counts" holds state of version 1.*`migrate`', job:log(1, "a"))
    counter("{ version = 2, " .. MIGRATE .. " }")
    assert.equal('a={"from":1,"total":{"n":3}}', job:output "")
    counter "{}"
    assert.matches("version 2, and this step has version 1", job:log(1, "a"))
  end)

  it("need migrate for as long as an old row is left", function()
    for _, key in ipairs { "a", "b" } do
      counter("{ version = 2, " .. MIGRATE .. " }")
      job:output(key)
      counter "{ version = 2 }"
      assert.equal(key == "a" and 1 or 0, job:run("").status)
    end
    assert.equal('b={"from":1,"total":{"n":3}}', job:output "b")
  end)

  it("leave a row as it was if migrate fails", function()
    counter "{ version = 2, migrate = function() end }"
    assert.matches("dead letter", job:log(3, "a"))
    assert.matches("`migrate` must return", job:dead_letters()[1].message)
    assert.equal('{"n":2}', job:get "counts a")
  end)
end)

describe("migrate reshapes what is held by", function()
  local WINDOW = ':reduce("s", options { add = function(a, b) return a + b end, merge = math.max })'
  for step, case in pairs {
    ["a reduce"] = { 'values:reduce("s", options { add = function(a, b) return a + b end }):to_stream()', "a=102" },
    ["a window"] = { 'values:window { size = "1s" }' .. WINDOW, "a=102" },
    ["a session"] = { 'values:window { gap = "1s" }' .. WINDOW, "a=102" },
    ["a table that is looked up"] = { 'second:join(first:to_table("s", options {}), pair)', "a=[2,100]" },
    ["a copy of such a table"] = {
      'second:process("p", function(v) return v end):key_by(function() return "a" end)'
        .. ':join(first:to_table("s", options {}), pair)', "a=[2,100]",
    },
    ["a join of streams"] = { 'first:join(second, pair, options { name = "s", within = "1s" })', "a=[100,2]" },
    ["a join by foreign key"] = {
      'first:to_table("s", options {}):join(second:to_table "r", pair, { on = function() return "a" end }):to_stream()',
      "a=[100,2]",
    },
  } do
    it(step, function()
      job:script([[
        local function options(given)
          if neap.param("new", false) then given.version, given.migrate = 2, function(old) return old * 100 end end
          return given
        end
        local function pair(a, b) return { a, b } end
        local values = timed():map(function(e) return e.t end)
        local first, second = values:filter(function(v) return v == 1 end), values:filter(function(v) return v == 2 end)
        first:merge(second):to(neap.null())
        show(]] .. case[1] .. ")")
      job:output "a@1"
      assert.equal(case[2], job:output("a@2", "--data data --final --set new=true"))
    end)
  end
end)

describe("a script that would misread a store", function()
  local STEPS = {
    'timed():process("s", count)',
    'timed():dedupe("s", function(e) return e.k end)',
    'timed():reduce("s", COUNT):to_stream()',
    'timed():to_table("s"):to_stream()',
    'timed():to_table("t"):group_by(function() return "a", 1 end):reduce("s", sum()):to_stream()',
    'timed():window { size = "1s" }:reduce("s", COUNT)',
    'timed():window { size = "2s" }:reduce("s", COUNT)',
    'timed():window { size = "2s", every = "1s" }:reduce("s", COUNT)',
    'timed():window { gap = "2s" }:reduce("s", { seed = 0, add = COUNT.add, merge = math.max })',
    'timed():join(timed(), function() return 1 end, { name = "s", within = "1s" })',
    'timed():join(timed(), function() return 1 end, { name = "s", within = "2s" })',
  }

  for index, step in ipairs(STEPS) do
    it("is refused, and harms nothing: after " .. step, function()
      job:script("show(" .. step .. ")")
      job:output "a@1"
      job:feed "b@2"
      for other, changed in ipairs(STEPS) do
        job:script("show(" .. changed .. ")")
        if other ~= index then assert.matches('p.lua:1: "s[^"]*" holds the state of', job:log(1, "")) end
      end
      job:script("show(" .. step .. ")")
      assert.matches("%a=", job:output("", "--data data --final"))
    end)
  end
end)

describe("state goes on", function()
  it("when a filter is added ahead of a counting step", function()
    job:script 'show(keyed():process("counts", count))'
    assert.equal("a=1 a=2", job:output "a a")
    job:script 'show(keyed():filter(function(e) return e.k ~= "b" end):process("counts", count))'
    assert.equal("a=3", job:output "b a")
  end)

  it("when a step with state is added ahead, and the grace changes", function()
    job:script 'show(timed():window { size = "1s" }:reduce("counts", COUNT))'
    job:output "a@1 a@2"
    job:script [[show(timed():dedupe("first", function(e) return e.t end)
      :window { size = "1s", grace = "1s" }:reduce("counts", COUNT))]]
    assert.equal("a=3", job:output "a@3 a@3 a@2000")
  end)

  it("when a group's function changes, by taking out what was added", function()
    local script = 'show(rows():to_table("t"):group_by(function(v) return %s end):reduce("sums", sum()):to_stream())'
    job:script(script:format '"old", v')
    assert.equal("old=1 old=3", job:output "a=1 b=2")
    job:script(script:format '"new", v * 10')
    assert.equal("old=2 new=50 old=0", job:output "a=5 b")
  end)

  it("when a join with an existing table is added", function()
    job:script 'rows "r":to_table "names"'
    job:output 'r:a="Ann"'
    job:script [[
      local asked = rows "l":process("first", function(v) return v end):key_by(function(v) return v end)
      show(asked:join(rows "r":to_table "names", function(_, name) return name end))]]
    assert.equal('a="Ann"', job:output 'l:x="a"')
  end)
end)

describe("an error in a table step", function()
  for step, table in pairs {
    filter = "t:filter(fragile)",
    map = "t:map(fragile)",
    process = 't:process("p", fragile)',
    join = 't:left_join(rows "r":to_table "r", fragile)',
    on = 't:left_join(rows "r":to_table "r", function(v) return v end, { on = fragile })',
    group_by = 't:group_by(function(v, meta) return meta.key, fragile(v) end):reduce("s", sum())',
    add = 'by_key:reduce("s", { seed = 0, add = function(_, v) return fragile(v) end, sub = math.min })',
    sub = 'by_key:reduce("s", { seed = 0, add = math.max, sub = function(_, v) return fragile(v + 1) end })',
    ["an add that returns nil"] = 'by_key:reduce("s", { seed = 0, sub = math.min, add = function(_, v)'
      .. " return select(pcall(fragile, v) and 1 or 2, v, nil) end })",
  } do
    it("stops the pipeline until the script is mended: " .. step, function()
      job:script([[
        local is_mended = neap.param("mended", false)
        local function fragile(v) return (v ~= 2 or is_mended) and v or error "cracked" end
        local t = rows():to_table "t"
        local by_key = t:group_by(function(_, meta) return meta.key end)
        ]] .. table .. ':to_stream():to(neap.file "out.jsonl")')
      job:output "a=1"
      job:feed "b=5 a=2 c=7"
      for _ = 1, 2 do assert.matches("p.lua:%d: [c`]", job:log(1, "")) end
      assert.same({ "1", {} }, { job:get "t a", job:dead_letters() })
      job:output("", "--data data --set mended=true")
      assert.equal("1\n5\n2\n7\n", job.space:read "out.jsonl")
    end)
  end
end)
