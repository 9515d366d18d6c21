-- Event time: where it comes from, what is late, and what the end of a run closes.
local Stateful = require "tests.support.stateful"

local job
before_each(function() job = Stateful.new() end)
after_each(function() job:close() end)

local WINDOWS = 'show(timed():window { size = "1s", grace = "0s" }:reduce("counts", COUNT))'

describe("timestamp", function()
  local function times(options, events)
    job:script(([[
      show(input:timestamp(function(e) return e.t end, %s):map(function(_, meta) return meta.time end))
    ]]):format(options))
    return job:run(events)
  end

  for unit, text in pairs { s = "1700000000.007", ms = "1700000000007", us = "1700000000007999",
    ns = "1700000000007999999" } do
    it("reads a number in " .. unit, function()
      assert.equal("=1700000000007", times(('{ unit = "%s" }'):format(unit), "@" .. text).out)
    end)
  end

  it("reads RFC 3339, and refuses epoch seconds, the far future and what is no time", function()
    local far = ("%.0f"):format((os.time() + 2 * 86400) * 1000)
    assert.equal("=1700000000007", times("{}", '@"2023-11-14T23:13:20.007+01:00" @1700000000 @' .. far .. " a").out)
    local letters = job:dead_letters()
    for i, wanted in ipairs { "looks like epoch seconds", "more than a day ahead", "must be a number or RFC 3339" } do
      assert.matches(wanted, letters[i].message)
    end
  end)

  it("does not move time past the clock", function()
    job:script 'show(timed():window { size = "1m", grace = "1h" }:reduce("counts", COUNT))'
    assert.equal("", job:output(("a@%d b@%d a@%d"):format(os.time() * 1000, os.time() * 1000 + 8e7, os.time() * 1000)))
  end)
end)

describe("a late event", function()
  it("is a dead letter that names a grace which keeps it", function()
    job:script(WINDOWS)
    assert.equal("a=1", job:run("a@100 a@1250 a@999").out)
    local letter = job:dead_letters()[1]
    assert.same({ 3, '{"k":"a","t":999}' }, { letter.line, letter.bytes })
    job:script((WINDOWS:gsub('grace = "0s"', letter.message:match 'grace = "%w+"')))
    assert.equal("a=2 a=1", job:output("", ""))
  end)

  it("is late in the next run too, since time is saved", function()
    job:script(WINDOWS)
    assert.equal("", job:output "a@5000")
    job:log(3, "a@4999 a@5001")
    assert.equal("a=2", job:output("", "--data data --final"))
  end)

  it("is late by its own partition, though another holds the window open", function()
    job.space:write("in.2.jsonl", '{"k":"a","t":1}\n')
    job:script('input = input:merge(neap.from(neap.file "in.2.jsonl")) ' .. WINDOWS)
    local result = job:run("a@2 a@1000 a@3", "")
    assert.same({ 3, "a=2 a=1" }, { result.status, result.out })
  end)
end)

describe("the end of a run", function()
  for step, case in pairs {
    windows = { WINDOWS, "a=2" },
    sessions = {
      'show(timed():window { gap = "1s" }:reduce("s", { seed = 0, add = COUNT.add, merge = math.max }))', "a=2",
    },
    timers = {
      [[show(timed():process("p", function(e, state) count(e, state) neap.timer(9000) end,
        { on_timer = function(state) return state.n end }))]], "a=2",
    },
    ["unmatched events"] = {
      [[show(timed():left_join(timed():filter(function() end), function(e) return e.t end,
        { name = "j", within = "1s" }))]], "a=1 a=2",
    },
  } do
    it("without --data closes " .. step, function()
      job:script(case[1])
      local result = job:run("a@1 a@2", "")
      assert.same({ 0, case[2], "" }, { result.status, result.out, result.err })
    end)

    it("with --data leaves " .. step .. " open and says so, until --final", function()
      job:script(case[1])
      for _, event in ipairs { "a@1", "a@2" } do
        local result = job:run(event)
        assert.same({ 0, "" }, { result.status, result.out })
        assert.matches("stay open.*%-%-final", result.err)
      end
      assert.equal(case[2], job:output("", "--data data --final"))
      local again = job:run ""
      assert.same({ 0, "", "" }, { again.status, again.out, again.err })
    end)
  end

  it("with --final gives a window no second result, and lets later windows go on", function()
    job:script(WINDOWS)
    assert.equal("a=1", job:output("a@1", "--data data --final"))
    local result = job:run "a@2 a@1000 a@1001 a@2000"
    assert.same({ 3, "a=2" }, { result.status, result.out })
  end)

  it("ends though a timer sets itself again", function()
    job:script [[
      show(timed():process("p", function(e) if e.t == 1 then neap.timer(10) end end, { on_timer = function(_, meta)
        neap.timer(meta.time + 10)
        return meta.time
      end }))]]
    assert.equal("a=10 a=20 a=30 a=40", job:output("a@1 a@35", ""))
  end)
end)

it("a timestamp after a key gives the same windows and late events with any number of workers", function()
  job:script [[
    show(keyed():process("p", function(e) return e end):timestamp(function(e) return e.t end)
      :window { size = "1s", grace = "100ms" }:reduce("counts", COUNT))]]
  local events, kept, newest = {}, 0, 0
  for n = 1, 6000 do
    local time = 1000 + n * 5 - n * 7919 % 300
    newest = math.max(newest, time)
    if newest < time - time % 1000 + 1100 then kept = kept + 1 end
    events[n] = ("%s%d@%d"):format(("k"):rep(80), n % 23, time)
  end
  job:feed(table.concat(events, " "))
  local first = job:run("", "--workers 1")
  for total in first.out:gmatch "=(%d+)" do kept = kept - total end
  assert.same({ 3, 0 }, { first.status, kept })
  for _, workers in ipairs { 2, 5 } do assert.same(first, job:run("", "--workers " .. workers)) end
end)

it("a window's result has its bounds and the time before its end", function()
  job:script [[
    local function bounds(_, meta) return { meta.window_start, meta.window_end, meta.time } end
    show(timed():window { size = "1s" }:reduce("fixed", COUNT):map(bounds):merge(
      timed():window { gap = "2s" }:reduce("sessions", { seed = 0, add = COUNT.add, merge = math.max }):map(bounds)))]]
  assert.equal("a=[1000,2000,1999] a=[1200,3700,3699]", job:output("a@1700 a@1200", ""))
end)

it("a join of two files pairs their events, though one is read before the other", function()
  job.space:write("other.jsonl", '{"k":"a","t":1100}\n{"k":"a","t":50000}\n{"k":"a","t":90000}\n')
  job:script [[
    local other = neap.from(neap.file "other.jsonl"):timestamp(function(e) return e.t end)
      :key_by(function(e) return e.k end)
    show(timed():outer_join(other, function(a, b) return { a and a.t or 0, b and b.t or 0 } end,
      { name = "pairs", within = "100ms", grace = "0s" }))]]
  assert.equal("a=[1000,1100] a=[20000,0] a=[0,50000] a=[90100,90000]", job:output("a@1000 a@20000 a@90100", ""))
end)
