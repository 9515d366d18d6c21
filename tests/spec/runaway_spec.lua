-- Steps that pass `timeout` or `memory`.
local Workspace = require "tests.support.workspace"
local json = require "cjson"

local THREE = '{"n":1}\n{"n":2}\n{"n":3}\n'

local LOOPS = {
  ["a bare loop"] = "while true do end",
  ["a loop inside pcall"] = "while true do pcall(function() while true do end end) end",
  ["a loop in an error handler"] = "xpcall(error, function() while true do end end)",
  ["a loop in a coroutine"] = "coroutine.wrap(function() while true do end end)()",
  ["a loop that makes garbage"] = "local i = 0 while true do i = i + 1; e.text = ('%d'):format(i) .. 'x' end",
  ["a loop over a member"] = "while e.n do end",
  ["a loop of library calls"] = "while true do neap.hash.sha256(('x'):rep(100000)) end",
  ["tail calls"] = "local function f(n) return f(n + 1) end f(1)",
  ["a backtracking pattern"] = "string.find(('a'):rep(200), ('a*'):rep(20) .. 'b')",
}

local HOARDS = {
  tables = "local all = {} while true do all[#all + 1] = { #all } end",
  ["one string"] = "pcall(string.rep, 'x', 2 ^ 30)",
  ["copies of the event"] = "local all = {} while true do all[#all + 1] = neap.copy(e) end",
  ["emitted events"] = "while true do neap.emit { 1 } end",
}

describe("a runaway step", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function dead_letters()
    local letters = {}
    for line in space:neap("dead list p --data d").out:gmatch "[^\n]+" do letters[#letters + 1] = json.decode(line) end
    return letters
  end

  local function assert_second_dies(settings, body, limit)
    space:script(("neap.pipeline { %s }\nneap.from(neap.stdin()):flat_map(function(e) if e.n == 2 then %s end\n"
      .. "return { e } end):to(neap.stdout())"):format(settings, body))
    local result = space:neap("run p.lua --data d", { stdin = THREE })
    assert.equal(3, result.status, result.err)
    assert.equal('{"n":1}\n{"n":3}\n', result.out)
    local letters = dead_letters()
    assert.same({ 1, '{"n":2}', "flat_map", 2 },
      { #letters, letters[1].bytes, letters[1].step, letters[1].script_line })
    assert.matches(limit, letters[1].message, 1, true)
  end

  for name, body in pairs(LOOPS) do
    it("makes a dead letter of its event: " .. name, function()
      assert_second_dies('timeout = "200ms"', body, "more than 0.2 s; that is the limit `timeout`")
    end)
  end

  for name, body in pairs(HOARDS) do
    it("makes a dead letter of an event that hoards " .. name, function()
      assert_second_dies('memory = "48MB"', body, "more than 48 MB; that is the limit `memory`")
    end)
  end

  it("meets the limit when it hoards a little with each event, and the rest go on", function()
    space:script [[
      neap.pipeline { memory = "40MB", workers = 1 }
      local seen = neap.cache { size = 1e7 }
      neap.from(neap.stdin()):each(function(e) seen:set(e.n, ("x"):rep(20000) .. e.n) end):to(neap.stdout())]]
    local lines = {}
    for n = 1, 5000 do lines[n] = ('{"n":%d}\n'):format(n) end
    local result = space:neap("run p.lua --data d", { stdin = table.concat(lines) })
    local letters, _, passed = dead_letters(), result.out:gsub("\n", "")
    assert.is_true(#letters >= 1 and #letters <= 4)
    assert.equal(5000, passed + #letters)
    assert.matches("`memory`", letters[1].message)
  end)

  it("is not one that passes on 400 MB of distinct strings, which fit in a limit of 32 MB", function()
    space:script [[
      neap.pipeline { memory = "32MB", workers = 1 }
      local padding = ("x"):rep(193)
      neap.from(neap.file("in", { format = "lines" })):map(function(n) return { text = padding .. n } end)
        :filter(function(e) return e.text:sub(-6) == "000000" end)
        :map(function() return true end):to(neap.stdout())]]
    space:shell "seq 1000001 3000000 > in"
    assert.same({ status = 0, out = "true\ntrue\n", err = "" }, space:neap "run p.lua")
  end)

  for _, workers in ipairs { 1, 3 } do
    it(("leaves no state or output of its stage behind, with %d workers"):format(workers), function()
      space:write("in.jsonl", THREE)
      space:script [[
        neap.pipeline { timeout = "200ms" }
        neap.from(neap.file "in.jsonl"):key_by(function() return "k" end)
          :process("count", function(e, state) state.count = (state.count or 0) + 1; return { e.n, state.count } end)
          :to(neap.file "before.jsonl")
          :each(function(e) while e[1] == 2 do end end):to(neap.file "after.jsonl")]]
      assert.equal(3, space:neap("run p.lua --data d --workers " .. workers).status)
      assert.same({ "[1,1]\n[3,2]\n", "[1,1]\n[3,2]\n" }, { space:read "before.jsonl", space:read "after.jsonl" })
      assert.equal(1, #dead_letters())
    end)
  end

  it("is found among the events of a map_batch", function()
    space:script [[
      neap.pipeline { timeout = "200ms" }
      neap.from(neap.stdin()):map_batch(function(all)
        for _, e in ipairs(all) do while e.n == 2 do end end
        return all
      end):to(neap.stdout())]]
    assert.equal('{"n":1}\n{"n":3}\n', space:neap("run p.lua --data d", { stdin = THREE }).out)
    assert.equal('{"n":2}', dead_letters()[1].bytes)
  end)

  it("costs one window's result, or one change after a table, and no more", function()
    space:write("in.jsonl", THREE)
    space:script [[
      neap.pipeline { timeout = "200ms" }
      local function stick(e) while e.n == 2 do end return e end
      local keyed = neap.from(neap.file "in.jsonl"):timestamp(function() return 5 end)
        :key_by(function(e) return e.n end)
      keyed:window { size = "1s" }:reduce("last", { add = function(_, e) return e end })
        :map(stick):to(neap.file "w.jsonl")
      keyed:to_table("rows"):to_stream():map(stick):to(neap.file "t.jsonl")]]
    assert.equal(3, space:neap("run p.lua --data d --final").status)
    assert.same({ '{"n":1}\n{"n":3}\n', '{"n":1}\n{"n":3}\n' }, { space:read "w.jsonl", space:read "t.jsonl" })
    assert.equal('{"n":2}\n', space:neap("get p rows 2 --data d").out)
    assert.equal(2, #dead_letters())
  end)

  it("stops the pipeline if it is a table's", function()
    space:script [[
      neap.pipeline { timeout = "200ms" }
      neap.from(neap.stdin()):key_by(function(e) return e.n end):to_table("rows")
        :filter(function(e) while e.n == 2 do end return true end, { name = "kept" })]]
    local result = space:neap("run p.lua", { stdin = THREE })
    assert.equal(1, result.status)
    assert.matches("a table cannot skip a change.*`timeout`", result.err)
  end)

  it("is timed for each call, not for all the events", function()
    space:script [[
      neap.pipeline { timeout = "500ms", workers = 1 }
      local function work(e) local start = os.clock() while os.clock() < start + 0.2 do end return e end
      neap.from(neap.stdin()):map(work):map(work):map(work):to(neap.stdout())]]
    assert.same({ status = 0, out = THREE, err = "" }, space:neap("run p.lua", { stdin = THREE }))
  end)

  it("keeps a script from loading if it is the top level", function()
    space:script 'neap.pipeline { memory = "40MB" } local all = {} while true do all[#all + 1] = {} end'
    local result = space:neap "check p.lua"
    assert.equal(2, result.status)
    assert.matches("p.lua: its top level was stopped: the script holds more than 40 MB", result.err)
  end)
end)
