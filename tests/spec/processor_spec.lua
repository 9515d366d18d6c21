local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local custom = require "tests.support.custom"
local process = require "tests.support.process"

local numbers, range, run, said, script = custom.numbers, custom.range, custom.run, custom.said, custom.script

describe(":processor", function()
  local space

  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  -- Keeps a window's events, and at its end says them and acknowledges.
  local function loader(options, more)
    more = more or {}
    script(space, ([[
      %s
      input():processor(function(batches)
        local held, found = {}, {}
        say("call", neap.time.now())
        for batch in batches do
          held[#held + 1] = batch
          say("took", #batch.events)
        end
        %s
        for _, batch in ipairs(held) do
          for _, event in ipairs(batch.events) do found[#found + 1] = event.n end
        end
        say(%q, table.concat(found, " "))
        for _, batch in ipairs(held) do batch.token:ack() end
      end, %s)%s]]):format(more.top or "", more.flush or "", more.word or "got", options, more.after or ""))
  end

  it("is called once, and its batches end with the input", function()
    space:write("in.jsonl", custom.numbered(1, 25000))
    loader "nil"
    for _, arguments in ipairs { "", "--data data" } do
      local log = run(space, 0, arguments)
      assert.equal(1, #said(log, "call"))
      assert.same(range(1, 25000), numbers(log, "got"))
    end
    assert.same({ "" }, said(run(space, 0), "got"))
  end)

  it("gives each batch its metas and its earliest source time", function()
    for n = 1, 3 do
      assert.equal(0, space:neap("queue put q --data data", { stdin = custom.numbered(n, n) }).status)
    end
    script(space, [[
      neap.from(neap.queue "q"):map(function(e, meta) return { n = e.n, at = meta.source_time } end)
        :processor(function(batches)
          local held = {}
          for batch in batches do held[#held + 1] = batch end
          for _, batch in ipairs(held) do
            assert(batch.earliest_source_time == batch.events[1].at)
            for i, event in ipairs(batch.events) do
              assert(batch.metas[i].source_time == event.at and batch.metas[i].eid)
              say("got", event.n)
            end
            batch.token:ack()
          end
        end, { count = 2 })]])
    assert.same({ 1, 2, 3 }, numbers(run(space, 0), "got"))
  end)

  it("delivers again from the first token that an error or a return has left", function()
    space:write("in.jsonl", custom.numbered(1, 4))
    script(space, [[
      local calls, stale = 0, nil
      input():processor(function(batches)
        calls = calls + 1
        if stale then stale:ack() end
        for batch in batches do
          local n = batch.events[1].n
          say("got", n)
          if n == calls + 1 then stale = batch.token else batch.token:ack() end
        end
        if calls == 1 then error "no luck" end
        if calls == 2 then stale.ack() end
      end, { count = 1 })]])
    local log = run(space, 0)
    assert.same({ 1, 2, 3, 4, 2, 3, 4, 3, 4, 4 }, numbers(log, "got"))
    assert.matches("p.lua:10: no luck.*with a colon.*tokens that it had not acknowledged.*works again", log)
  end)

  it("gets a fresh call after one that leaves its loop early", function()
    space:write("in.jsonl", custom.numbered(1, 30))
    script(space, [[
      input():processor(function(batches)
        local batch = batches()
        if batch then say("got", batch.events[1].n) batch.token:ack() end
      end, { count = 1 })]])
    local log = run(space, 0)
    assert.same(range(1, 30), numbers(log, "got"))
    assert.not_matches("come again", log)
  end)

  it("fails a finite run if it never acknowledges, and keeps the events", function()
    space:write("in.jsonl", custom.numbered(1, 3))
    script(space, "input():processor(function(batches) for _ in batches do end end)")
    assert.matches("returned 10 times without acknowledging", run(space, 1))
    loader "nil"
    assert.same({ 1, 2, 3 }, numbers(run(space, 0), "got"))
  end)

  it("gets a fresh call for each stretch of time, and its waiting is not timed", function()
    space:write("in.jsonl", "")
    loader('{ window = "60ms" }', { top = 'neap.pipeline { timeout = "20ms" }' })
    local child = space:start "run p.lua --follow"
    for n = 1, 3 do
      space:append("in.jsonl", custom.numbered(n, n))
      process.await("a window to end", function() return #numbers(child.err(), "got") == n end, 60)
    end
    custom.await_said(child, "call", #said(child.err(), "call") + 3)
    child:signal "TERM"
    local result = child.finish()
    assert.same({ 0, { 1, 2, 3 } }, { result.status, numbers(result.err, "got") })
    assert.not_matches("timeout", result.err)
  end)

  it("starts `eager` windows while an old one finishes, and no more", function()
    space:write("in.jsonl", "")
    for eager = 0, 2, 2 do
      loader(('{ window = "20ms", eager = %d }'):format(eager), {
        flush = "local due = neap.time.now() + 300; while neap.time.now() < due do end" })
      local child = space:start "run p.lua --follow"
      custom.await_said(child, "got", eager + 2)
      child:signal "KILL"
      local running, most = 0, 0
      for word in child.finish().err:gmatch "<(%a+) " do
        running = running + (word == "call" and 1 or -1)
        most = math.max(most, running)
      end
      assert.equal(eager + 1, most)
    end
  end)

  it("ends its batches at a signal, so that it can finish", function()
    space:write("in.jsonl", custom.numbered(1, 3))
    loader('{ window = "10h" }', { after = ":to(neap.file 'out.jsonl')" })
    local child = space:start "run p.lua --data data --follow"
    custom.await_said(child, "took", 1)
    space:append("in.jsonl", custom.numbered(4, 4))
    custom.await_said(child, "took", 2)
    assert.equal(custom.numbered(1, 4), space:read "out.jsonl")
    child:signal "TERM"
    local result = child.finish()
    assert.same({ 0, { "1 2 3 4" } }, { result.status, said(result.err, "got") })
    assert.same({}, numbers(run(space, 0), "got"))
  end)

  it("ends its batches early when its tokens fill the buffer", function()
    space:write("in.jsonl", custom.numbered(1, 100000))
    loader '{ buffer = "100kB" }'
    local log = run(space, 0, "--data data --workers 1")
    assert.matches("all that its `buffer` takes", log)
    assert.same(range(1, 100000), numbers(log, "got"))
  end)

  it("gets held events again from disk, also without a data directory", function()
    script(space, [[
      local calls, FILLER = 0, ("x"):rep(2 ^ 20)
      neap.from(neap.source { read = function(position)
        local n = (position or 0) + 1
        if n <= 150 then return { { n = n, filler = FILLER } }, n end
      end }):processor(function(batches)
        calls = calls + 1
        for batch in batches do
          for _, event in ipairs(batch.events) do say("call" .. calls, event.filler == FILLER and event.n) end
          if calls > 1 then batch.token:ack() end
        end
      end)]])
    local log = run(space, 0, "")
    assert.same({ range(1, 150), range(1, 150) }, { numbers(log, "call1"), numbers(log, "call2") })
  end)

  it("gets shorter windows after one that passes `memory`", function()
    space:write("in.jsonl", custom.numbered(1, 60))
    script(space, [[
      neap.pipeline { memory = "32MB" }
      input():processor(function(batches)
        local held = {}
        for batch in batches do
          batch.weight = ("x"):rep(2 ^ 20) .. batch.events[1].n
          held[#held + 1] = batch
        end
        for _, batch in ipairs(held) do say("got", batch.events[1].n) batch.token:ack() end
      end, { count = 1 })]])
    local log = run(space, 0)
    assert.matches("`memory`", log)
    assert.same(range(1, 60), numbers(log, "got"))
  end)

  it("finishes with the old code at a reload, and goes on with the new", function()
    space:write("in.jsonl", "")
    local server = Server.start(space)
    for n, case in ipairs {
      { '{ window = "10h" }' }, { '{ window = "10h" }' }, { '{ window = "10h" }', ":to(neap.null())" }, { "nil" },
    } do
      loader(case[1], { word = "v" .. n, after = case[2] })
      server:must "load p.lua"
      custom.await_said(server.process, "call", n)
      space:append("in.jsonl", custom.numbered(n, n))
      custom.await_said(server.process, "took", n)
    end
    local log = server:stop().err
    for n = 1, 4 do assert.same({ n }, numbers(log, "v" .. n)) end
  end)

  it("refuses bad options at load", function()
    for arguments, message in pairs {
      ["{}"] = "the function of :processor must be a function",
      ["print, { window = 5 }"] = "`window` of :processor must be a duration",
      ["print, { eager = 1 }"] = "p.lua:1: :processor: `eager` needs a `window`",
      ["print, { windw = '1s' }"] = ':processor has no option "windw"; did you mean "window"?',
    } do
      script(space, ("input():processor(%s)"):format(arguments))
      assert.matches(message, run(space, 2), 1, true)
    end
  end)
end)
