-- State that follows the clock: ttl, neap.after, batch by time, idle sources and cached tables.
local Stateful = require "tests.support.stateful"
local process = require "tests.support.process"

local job
before_each(function() job = Stateful.new() end)
after_each(function() job:close() end)

describe("ttl", function()
  it("forgets a process step's state between runs, and not before", function()
    job:script 'show(keyed():process("brief", count, { ttl = "1ms" }):process("long", count, { ttl = "1h" }))'
    assert.equal("a=1 a=2", job:output "a a")
    process.sleep(0.01)
    assert.equal("b=1", job:output "b")
    assert.is_nil((job:get "brief a"))
    assert.equal('{"n":2}', job:get "long a")
  end)

  it("forgets it while no event comes", function()
    job:script 'show(keyed():process("counts", count, { ttl = "50ms" }))'
    job:feed "a a"
    local child = job:follow()
    child.expect "a=1\na=2\n"
    process.sleep(0.06)
    process.await("the state to expire", function() return job:get "counts" == "" end)
    job:feed "a"
    child.expect "a=1\n"
    child.stop()
  end)

  it("runs out for state that is read but not changed", function()
    job:script [[
      show(keyed():process("first", function(_, state)
        if state.seen then return end
        state.seen = true
        return "new"
      end, { ttl = "300ms" }))]]
    local child = job:follow()
    process.await("the state to expire", function()
      job:feed "a"
      return child.out():find "new.*new"
    end)
  end)

  it("counts from the last change", function()
    job:script [[
      show(rows():to_table("rows", { ttl = "200ms" }):process("ages", function(row, state, meta)
        local age = row == neap.tombstone and meta.time - state.changed_at
        state.changed_at = meta.time
        return age and age >= 200 and "expired" or age or nil
      end):to_stream())]]
    local child = job:follow()
    for value = 1, 2 do
      job:feed("a=" .. value)
      process.await("the row", function() return job:get "rows a" == tostring(value) or child.out() ~= "" end)
    end
    process.await("the row to expire", function() return job:get "rows" == "" and child.out() ~= "" end)
    assert.is_nil((child.out():find "%d"))
  end)

  it("lets dedupe pass an id again", function()
    job:script [[
      local function id(e) return e.k end
      show(input:dedupe("brief", id, { ttl = "1ms" }):map(function(e) return e.v end))
      input:dedupe("long", id, { ttl = "1h" }):to(neap.file "long.jsonl")]]
    assert.equal("=1", job:output "a=1 a=2")
    process.sleep(0.01)
    assert.equal("=3", job:output "a=3 a=4")
    assert.equal('{"k":"a","v":1}\n', job.space:read "long.jsonl")
  end)

  for step, table in pairs {
    to_table = 'rows():to_table("t", STORE)',
    reduce = 'rows():reduce("t", { add = math.max }, STORE)',
    filter = 'rows():to_table("rows"):filter(function() return true end, STORE)',
    process = 'rows():to_table("rows"):process("t", function(v) return v end, STORE)',
    ["grouped reduce"] = 'rows():to_table("rows"):group_by(function(_, meta) return meta.key end)'
      .. ':reduce("t", sum(), STORE)',
  } do
    it("deletes a row of " .. step .. ", and takes it out of later totals", function()
      job:script("local STORE = { ttl = '20ms' } show(" .. table
        .. ':group_by(function() return "all" end):reduce("total", sum()):to_stream())')
      job:feed "a=1 b=2"
      local child = job:follow()
      child.expect "all=1\nall=3\nall=2\nall=0\n"
      child.stop()
    end)
  end

  it("deletes a row for the joins that read it under another key", function()
    job:script [[
      local names = rows "r":to_table("names", { ttl = "1ms" })
      local asked = rows "l":process("first", function(v) return v end):key_by(function(v) return v end)
      show(asked:left_join(names, function(_, name) return name or "unknown" end))]]
    assert.equal('a="Ann"', job:output 'r:a="Ann" l:x="a"')
    process.sleep(0.01)
    assert.equal('a="unknown"', job:output 'l:x="a"')
  end)

  it("is not run out by the end of input", function()
    job:script 'show(rows():to_table("t", { ttl = "1h" }):to_stream())'
    assert.equal("a=1", job:output("a=1", "--data data --final"))
    assert.equal("1", job:get "t a")
  end)
end)

describe("neap.after", function()
  before_each(function()
    job:script [[
      show(keyed():process("alarms", function(e, state)
        state.v = e.v
        if e.v then neap.after(e.v, e.id) else neap.cancel(e.id) end
      end, { on_timer = function(state, meta) return { meta.timer or "none", state.v } end }))]]
  end)

  it("fires while no event comes; an id's timer is replaced or cancelled", function()
    job:feed 'cancelled="1ms" cancelled later="1ms" later="1h" sooner="1h" sooner="20ms"'
    local child = job:follow()
    child.expect 'sooner=["none","20ms"]\n'
    child.stop()
  end)

  it("is saved, and fires once in a later run", function()
    assert.equal("", job:output '{"k":"a","v":"1h","id":"far"}')
    local first = job:output '{"k":"a","v":"30ms","id":7}'
    process.sleep(0.04)
    assert.equal('a=["7","30ms"]', first .. job:output "")
    assert.equal("", job:output "")
    assert.equal('a=["far","30ms"]', job:output("", "--data data --final"))
  end)

  it("refuses a bare number", function()
    assert.matches("must be a duration", job:log(3, "a=5", ""))
  end)

  it("is refused by a step without on_timer", function()
    job:script 'show(keyed():process("p", function() neap.after "1s" end))'
    assert.matches("has `on_timer`", job:log(3, "a", ""))
  end)
end)

describe("batch", function()
  it("by time emits each key's list while no event comes, and starts anew", function()
    job:script 'show(rows():batch("lists", { time = "30ms", count = 3 }))'
    job:feed "a=1 b=2 a=3 c=4 c=5 c=6"
    local child = job:follow()
    child.expect "c=[4,5,6]\na=[1,3]\nb=[2]\n"
    job:feed "a=7"
    child.expect "a=[7]\n"
    child.stop()
  end)

  it("keeps its events over a stop, and emits them at the end of input", function()
    job:script 'show(rows():batch("lists", { time = "1h", count = 2 }))'
    job:feed "a=1 b=2 b=3"
    local child = job:follow()
    child.expect "b=[2,3]\n"
    child.stop()
    assert.equal("a=[1] c=[4]", job:output "c=4")
  end)
end)

describe("an idle source", function()
  it("lets event time follow the clock from its last event, for windows and timers", function()
    job:script [[
      show(timed():window { size = "100ms", grace = "50ms" }:reduce("counts", COUNT)
        :process("echo", function(n, _, meta) neap.timer(meta.time + 100) return n end,
          { on_timer = function() return "echo" end }))]]
    job:feed "a@1000 a@1010"
    local child = job:follow "--set idle=50ms"
    child.expect 'a=2\na="echo"\n'
    job:feed "a@1020 b@9000000"
    child.expect 'b=1\nb="echo"\n'
    child.stop()
    assert.matches("is late", job:dead_letters()[1].message)
  end)

  it("is not what a source becomes between two finite runs", function()
    job:script 'show(timed():window { size = "10ms", grace = "0s" }:reduce("counts", COUNT))'
    assert.equal("", job:output("a@1000", "--data data --set idle=1ms"))
    process.sleep(0.03)
    assert.equal("a=2", job:output("a@1001", "--data data --set idle=1ms --final"))
  end)
end)

it("a window without a timestamp closes by the clock", function()
  job:script 'show(keyed():window { size = "20ms", grace = "0s" }:reduce("counts", COUNT))'
  job:feed "a a"
  local child = job:follow()
  child.expect "a=2\n"
  child.stop()
end)

describe("a cached table", function()
  local function script(cache)
    job:script(([[
      neap.pipeline { checkpoint = "7d" }
      show(rows():to_table("t", { cache = %s }):to_stream())]]):format(cache))
  end

  it("emits each key's last change, and nothing for a row that came and went", function()
    script(true)
    assert.equal("a=3 b=2", job:output "a=1 b=2 a=3 c=4 c")
    assert.equal("a=gone b=6", job:output "a=5 a b b=6")
  end)

  it("emits while no event comes", function()
    job:script 'neap.pipeline { checkpoint = "20ms" } show(rows():to_table("t", { cache = true }):to_stream())'
    job:feed "a=1 a=2"
    local child = job:follow()
    child.expect "a=2\n"
    child.stop()
  end)

  it("deletes the rows that were emitted while it had no cache", function()
    for _, round in ipairs { { false, "a=1", "a=1" }, { true, "a", "a=gone" }, { false, "b=2", "b=2" },
      { true, "b", "b=gone" } } do
      script(round[1])
      assert.equal(round[3], job:output(round[2]))
    end
  end)

  it("cannot lose its cache while that holds changes", function()
    script(true)
    job:feed "a=1"
    local child = job:follow()
    process.await("the row", function() return job:get "t a" end)
    child.stop()
    script(false)
    assert.matches("`cache = true`", job:log(1, ""))
    script(true)
    assert.equal("a=1", job:output "")
    script(false)
    assert.equal("a=2", job:output "a=2")
  end)
end)
