-- Mistakes in windows, joins and state that are common among stream processors.
local cjson = require "cjson"
local process = require "tests.support.process"
local Workspace = require "tests.support.workspace"

local NEW_YEAR = 1577836800000

local space
local function with_workspace()
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)
end

local function await_file(child, name, condition)
  return process.await("text in " .. name, function()
    assert(not child:poll(), child.err())
    local text = space:read(name) or ""
    return condition(text) and text
  end)
end

local function has_a_line(text)
  return text:find "\n$"
end

local function stop(child)
  child:signal "TERM"
  local result = child.finish()
  assert.equal(0, result.status, result.err)
end

describe("10 s windows over events at 1, 4 and 12 s", function()
  with_workspace()

  local function at(...)
    local lines = {}
    for index, second in ipairs { ... } do lines[index] = ('{"at":"2020-01-01T00:00:%02dZ"}\n'):format(second) end
    return table.concat(lines)
  end

  local function count_windows(idle, grace)
    space:write("in/a.jsonl", at(1, 4, 12))
    space:script(([[
      neap.from(neap.file("in/*.jsonl", { idle = %q }))
        :timestamp(function(e) return e.at end)
        :to(neap.file "seen.jsonl")
        :window { size = "10s", grace = %q }
        :reduce("counts", { seed = 0, add = function(count) return count + 1 end })
        :to(neap.file "out.jsonl")
    ]]):format(idle, grace))
  end

  it("give 2 and 1 from a file, and the run ends", function()
    count_windows("30s", "5s")
    local result = space:neap "run p.lua"
    assert.equal(0, result.status, result.err)
    assert.equal("2\n1\n", space:read "out.jsonl")
  end)

  it("give 2 once the other of two partitions has been empty for `idle`", function()
    count_windows("200ms", "5s")
    space:write("in/b.jsonl", "")
    local child = space:start "run p.lua --data data --follow"
    assert.equal("2\n", await_file(child, "out.jsonl", has_a_line):sub(1, 2))
    stop(child)
  end)

  it("wait for a partition that is behind and not yet idle", function()
    count_windows("1h", "0s")
    space:write("in/b.jsonl", "")
    local child = space:start "run p.lua --data data --follow"
    await_file(child, "seen.jsonl", function(text) return text == at(1, 4, 12) end)
    space:append("in/b.jsonl", at(2, 10))
    assert.equal("3\n", await_file(child, "out.jsonl", has_a_line))
    stop(child)
  end)

  it("count the events of a second file that covers the same time", function()
    count_windows("30s", "0s")
    space:write("in/b.jsonl", at(2, 13))
    local result = space:neap "run p.lua"
    assert.equal(0, result.status, result.err)
    assert.equal("3\n2\n", space:read "out.jsonl")
  end)
end)

describe("one event for the last of a table's 100,000 rows, from a cold start,", function()
  with_workspace()

  local MATCH = '{"bin":"bin-7","shelf":100000}\n'

  before_each(function()
    local rows = {}
    for shelf = 1, 99999 do rows[shelf] = ('{"bin":"crate-%d","shelf":%d}\n'):format(shelf, shelf) end
    space:write("bins.jsonl", table.concat(rows) .. MATCH)
    space:write("picks.jsonl", '{"bin":"bin-7"}\n')
    -- The stream comes first, so the script's order would read it too soon.
    space:script [[
      local function bin(e) return e.bin end
      local picks = neap.from(neap.file "picks.jsonl"):key_by(bin)
      local bins = neap.from(neap.file "bins.jsonl"):key_by(bin):to_table "bins"
      picks:left_join(bins, function(_, row) return row or "no match" end):to(neap.file "out.jsonl")
    ]]
  end)

  for _, workers in ipairs { 1, 2, 5 } do
    it(("matches in a finite run with %d workers"):format(workers), function()
      local result = space:neap("run p.lua --workers " .. workers)
      assert.equal(0, result.status, result.err)
      assert.equal(MATCH, space:read "out.jsonl")
    end)

    it(("matches in a following run with %d workers"):format(workers), function()
      local child = space:start("run p.lua --data data --follow --workers " .. workers)
      assert.equal(MATCH, await_file(child, "out.jsonl", has_a_line))
      stop(child)
    end)
  end
end)

describe("hopping windows of 10 s every 3 s", function()
  with_workspace()

  for name, origin in pairs { ["in 2020"] = NEW_YEAR, ["around the epoch"] = -12000 } do
    it("hold each event in every window that covers it, and in no other, " .. name, function()
      local times = {}
      for second = 0, 31 do
        for nudge = -1, 1 do times[#times + 1] = origin + second * 1000 + nudge end
      end
      local expected = {}
      for start = origin - 12000, origin + 33000, 3000 do
        local window = { from = start, to = start + 10000, times = {} }
        for _, time in ipairs(times) do
          if window.from <= time and time < window.to then table.insert(window.times, time) end
        end
        if window.times[1] then expected[#expected + 1] = window end
      end

      space:write("in.jsonl", table.concat(times, "\n") .. "\n")
      space:script [[
        neap.from(neap.file "in.jsonl")
          :timestamp(function(time) return time end, { unit = "ms" })
          :window { size = "10s", every = "3s" }
          :reduce("times", { seed = {}, add = function(times, time) times[#times + 1] = time return times end })
          :map(function(times, meta) return { from = meta.window_start, to = meta.window_end, times = times } end)
          :to(neap.stdout())
      ]]
      local result = space:neap "run p.lua"
      assert.equal(0, result.status, result.err)
      local found = {}
      for line in result.out:gmatch "[^\n]+" do found[#found + 1] = cjson.decode(line) end
      assert.same(expected, found)
    end)
  end
end)

describe("a script that counts in state and then raises", function()
  with_workspace()

  for name, keying in pairs { ["with a key"] = ':key_by(function() return "all" end)', ["without a key"] = "" } do
    it("leaves the count as it was, and a dead letter with the original bytes, " .. name, function()
      space:write("in.jsonl", '{"o":{"x":1}}\n{ }\n{"o":{"x":3}}\n')
      space:script('neap.from(neap.file "in.jsonl")' .. keying .. [[:process("counter", function(e, state)
        state.count = (state.count or 0) + 1
        return { count = state.count, x = e.o.x }
      end):to(neap.file "out.jsonl")]])
      assert.equal(3, space:neap("run p.lua --data data").status)
      assert.equal('{"count":1,"x":1}\n{"count":2,"x":3}\n', space:read "out.jsonl")
      assert.matches('{"count":2}', space:neap("get p counter --data data").out, 1, true)

      local letter = cjson.decode(space:neap("dead list p --data data").out)
      assert.same({ "{ }", "in.jsonl", 2, "p.lua", 3 },
        { letter.bytes, letter.file, letter.line, letter.script, letter.script_line })
    end)
  end
end)
