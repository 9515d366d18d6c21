-- What a reload does with stores, windows, timers and connectors.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"
local serving = require "tests.support.serving"

describe("a reload", function()
  local space, server
  before_each(function()
    space = Workspace.new()
    space:write("p.in", "")
    server = Server.start(space, { arguments = "--workers 2" })
  end)
  after_each(function() space:close() end)

  local function write(steps, sink)
    space:script(([[neap.from(neap.file("p.in", { format = "jsonl", idle = "1h" }))%s
      :to(neap.file(%q, { format = "jsonl" }))]]):format(steps, sink or "p.out"))
  end

  local function load(steps, sink)
    write(steps, sink)
    return server:must "load p.lua"
  end

  local function refusal(steps, sink)
    write(steps, sink)
    local result = server:neap "load p.lua"
    assert.equal(1, result.status, result.err)
    return result.err
  end

  -- Waits for the commit, after which `neap get` and a reload's checks see the events.
  local function feed(...)
    local before = server:status "p"
    local wanted = before.events_in + select("#", ...)
    space:append("p.in", table.concat({ ... }, "\n") .. "\n")
    server:await("p", "to commit", function(status)
      return status.events_in == wanted and status.checkpoints > before.checkpoints
    end)
  end

  local function windows(size, weight)
    return ([[:timestamp(function(e) return 1577836800000 + e.t * 1000 end)
      :window { size = %q, grace = "0s" }
      :reduce("sums", { seed = 0, add = function(sum) return sum + %d end })]]):format(size, weight)
  end

  it("keeps open windows, and refuses another size for them", function()
    load(windows("10s", 1))
    feed('{"t":1}', '{"t":2}')
    assert.matches('"sums" holds the state of', refusal(windows("20s", 1)), 1, true)
    load(windows("10s", 100))
    feed('{"t":3}', '{"t":12}')
    assert.equal("102\n", serving.await_lines(space, "p", 1))
  end)

  it("keeps event time, so that a late event stays late", function()
    load(windows("10s", 1))
    feed('{"t":1}', '{"t":25}')
    load(":filter(function() return true end)" .. windows("10s", 1), "other.out")
    feed '{"t":2}'
    assert.matches("late", server:must "dead list p")
  end)

  it("refuses a step of another kind under a store's name", function()
    load ':key_by(function(e) return e.k end):process("s", function(e, state) state.last = e.k; return e.k end)'
    feed '{"k":"a"}'
    local reason = refusal ':key_by(function(e) return e.k end):to_table("s"):to_stream()'
    assert.matches('"s" holds the state of', reason, 1, true)
    feed '{"k":"b"}'
    assert.equal('"a"\n"b"\n', serving.await_lines(space, "p", 2))
  end)

  it("has the new script's function fire a timer that the old one set", function()
    local function timed(word)
      return ([[:timestamp(function(e) return 1577836800000 + e.t end)
        :process("s", function(e) if e.t == 1 then neap.timer(1577836800005) end end,
          { on_timer = function() return %q end })]]):format(word)
    end
    load(timed "old")
    feed '{"t":1}'
    load(timed "new")
    feed '{"t":9000}'
    assert.equal('"new"\n', serving.await_lines(space, "p", 1))
  end)

  it("subtracts from a total what the old function added", function()
    local function totals(factor)
      return ([[:key_by(function(e) return e.id end):to_table("rows")
        :group_by(function(e) return "all", e.n * %d end)
        :reduce("total", { seed = 0, add = function(a, n) return a + n end, sub = function(a, n) return a - n end })
        :to_stream()]]):format(factor)
    end
    load(totals(1))
    feed('{"id":1,"n":5}', '{"id":2,"n":7}')
    load(totals(100))
    feed '{"id":1,"n":2}'
    assert.equal("207\n", server:must "get p total all")
  end)

  it("migrates state to a step's new version", function()
    load ':process("s", function(_, state) state.n = (state.n or 0) + 1; return state.n end)'
    feed "{}"
    local renamed = ':process("s", function(_, state) state.count = state.count + 1; return state.count end,'
      .. " { version = 2%s })"
    assert.matches("`migrate`", refusal(renamed:format ""), 1, true)
    load(renamed:format ", migrate = function(old) return { count = old.n * 10 } end")
    feed "{}"
    assert.equal("1\n11\n", serving.await_lines(space, "p", 2))
  end)

  it("goes on with the old script if a new sink cannot be opened", function()
    load ""
    feed "1"
    space:write("foreign.out", "not neap's\n")
    assert.matches("foreign.out", refusal("", "foreign.out"), 1, true)
    feed "2"
    assert.equal("1\n2\n", serving.await_lines(space, "p", 2))
    assert.equal("not neap's\n", space:read "foreign.out")
    assert.equal(1, server:status("p").version)
  end)

  it("keeps the counts of the steps that stay", function()
    load ""
    feed("1", "2")
    load ":filter(function(n) return n > 3 end)"
    feed("3", "4")
    local steps = server:status("p").steps
    assert.same({ 4, 3 }, { steps[1].out, steps[#steps].out })
  end)

  it("of an unchanged script makes no new version", function()
    assert.matches("version 1", load "")
    assert.matches("version 1", load "")
  end)

  it("is what the server's next start runs, although the file has changed", function()
    load ":map(function() return 1 end)"
    load ":map(function() return 2 end)"
    space:script "error 'spoilt'"
    assert.equal(0, server:stop().status)
    space:append("p.in", "0\n")
    server = Server.start(space)
    process.await("the event", function() return space:read "p.out" == "2\n" end)
    assert.equal(2, server:status("p").version)
  end)
end)
