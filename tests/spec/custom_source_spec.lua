local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local custom = require "tests.support.custom"
local process = require "tests.support.process"
local publishing = require "tests.support.publishing"

local run, said, script = custom.run, custom.said, custom.script

describe("neap.source", function()
  local space

  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local COUNTING = [[
    local last = neap.param("last", 3)
    neap.from(neap.source {
      read = function(position)
        local n = (position or 0) + 1
        if n <= last then return { { n = n } }, n end
      end,
      ack = function(position) say("ack", position) end,
      seek = function(to) return to == "latest" and last or to - 1700000000000 end,
    }):to(neap.file "out.jsonl")]]

  local function await_output(text)
    process.await("the output " .. text, function() return space:read "out.jsonl" == text end, 60)
  end

  it("reads to the end, and acknowledges each position", function()
    script(space, COUNTING)
    assert.same({ "1", "2", "3" }, said(run(space, 0, ""), "ack"))
    assert.equal(custom.numbered(1, 3), space:read "out.jsonl")
  end)

  it("goes on from the stored position", function()
    script(space, COUNTING)
    assert.same({ "1", "2", "3" }, said(run(space, 0), "ack"))
    assert.same({}, said(run(space, 0), "ack"))
    assert.same({ "4", "5" }, said(run(space, 0, "--data data --set last=5"), "ack"))
    assert.equal(custom.numbered(1, 5), space:read "out.jsonl")
  end)

  it("acknowledges nothing before the commit, and makes up for it after a crash", function()
    script(space, COUNTING)
    local function crash(point)
      return run(space, 137, "--data data --set last=1", { env = { NEAP_FAULT = point .. ":1" } })
    end
    assert.same({}, said(crash "checkpoint.written", "ack"))
    assert.same({}, said(crash "checkpoint.committed", "ack"))
    assert.same({ "1" }, said(run(space, 0, "--data data --set last=1"), "ack"))
    assert.equal(custom.numbered(1, 1), space:read "out.jsonl")
  end)

  it("keeps any value that state can hold, as an event and as the position", function()
    script(space, [[
      local Mark = neap.record("Mark", { { "id", "integer" }, { "page", "any" } })
      function Mark:show() return self.id .. " " .. neap.json.encode(self.page) end
      local BIG = neap.int "7816196644092205130"
      neap.from(neap.source { read = function(position)
        if position then return say("at", position:show()) end
        local page = neap.json.decode '{"b":1.50, "a":[]}'
        local mark = Mark { id = BIG, page = page }
        return { mark, page, BIG, false, neap.null, neap.tombstone, "text", {} }, mark
      end }):map(function(e, meta) return type(e) == "table" and e.show and e:show() .. " " .. meta.offset or e end)
        :to(neap.file "out.jsonl")]])
    local shown = '7816196644092205130 {"b":1.50, "a":[]}'
    assert.same({ shown }, said(run(space, 0), "at"))
    assert.same({ shown }, said(run(space, 0), "at"))
    assert.equal(table.concat({ ("%q"):format(shown .. " 0"), '{"b":1.50, "a":[]}', "7816196644092205130", "false",
      "null", "null", '"text"', "{}", "" }, "\n"), space:read "out.jsonl")
  end)

  it("decodes strings in a format, and into a type", function()
    script(space, [[
      local Row = neap.record("Row", { { "n", "integer" } })
      local function source(list, options)
        options.read = function(position) if not position then return list, true end end
        return neap.from(neap.source(options))
      end
      local out = neap.file "out.jsonl"
      source({ '{"n": 1}', "{", { n = 2 } }, { format = "json" }):to(out)
      source({ "3", 4 }, { format = "csv", columns = { "n" }, type = Row }):to(out)
      source({ { n = 4, more = 1 }, { n = "x" } }, { type = Row }):to(out)]])
    local log = run(space, 3, "")
    assert.matches("3 dead letters", log)
    assert.matches("in the format csv, an event must be a string, not 4", log)
    local lines = {}
    for line in space:read("out.jsonl"):gmatch "[^\n]+" do lines[#lines + 1] = line end
    table.sort(lines)
    assert.same({ '{"n": 1}', '{"n":2}', '{"n":3}', '{"n":4}' }, lines)
  end)

  it("polls after an empty list, with growing pauses", function()
    script(space, [[
      local times = {}
      neap.from(neap.source { read = function(position)
        if position == "end" then return end
        times[#times + 1] = neap.time.now()
        if #times < 6 then return {}, #times == 2 and "moved" or nil end
        return { { position, times[6] - times[1] >= 300 } }, "end"
      end }):to(neap.file "out.jsonl")]])
    run(space, 0)
    assert.equal('["moved",true]\n', space:read "out.jsonl")
  end)

  it("retries errors in read and ack from the same position, and names their place", function()
    script(space, [[
      local reads, acks = 0, 0
      neap.from(neap.source { read = function(position)
        reads, position = reads + 1, position or { n = 0 }
        position.n = position.n + 1
        if reads == 2 then error "no luck" end
        if reads == 3 then return nil, "told so" end
        if reads == 4 then return { n = 1 }, position end
        if reads == 5 then return { 1 }, { print } end
        if reads == 6 then return { 1 } end
        if position.n <= 2 then return { position }, position end
      end, ack = function(position)
        acks = acks + 1
        assert(acks > 1, "not now")
        if acks == 2 then return false, "nor now" end
        say("ack", position.n)
      end }):to(neap.file "out.jsonl")]])
    local log = run(space, 0)
    for _, text in ipairs { "source: p.lua:5: no luck", "told so", "must return a list of events",
      "the position cannot be stored", "must return the next position", "not now", "source works again" } do
      assert.matches(text, log, 1, true)
    end
    assert.same({ "1", "2" }, said(log, "ack"))
    assert.equal(custom.numbered(1, 2), space:read "out.jsonl")
  end)

  it("makes dead letters that can be replayed", function()
    local body = [[
      neap.from(neap.source { name = "feed", read = function(position)
        if not position then return { { n = 1 }, { n = neap.int "7816196644092205130" }, { print } }, 1 end
      end }):map(function(e) assert(e.n == 1 or %s, "too big") return e end):to(neap.file "out.jsonl")]]
    script(space, body:format "false")
    run(space, 3)
    local letters = publishing.letters(space)
    assert.same({ "feed", 1, '{"n":7816196644092205130}' }, { letters[1].source, letters[1].offset, letters[1].bytes })
    assert.matches("it is a function", letters[2].message)
    script(space, body:format "true")
    assert.matches("replayed 1 dead letter", run(space, 3, "--data data --replay"))
    assert.equal('{"n":1}\n{"n":7816196644092205130}\n', space:read "out.jsonl")
  end)

  it("refuses bad options at load", function()
    for options, message in pairs {
      ["{}"] = "p.lua:1: neap.source: it needs `read`",
      ["{ reed = print }"] = 'did you mean "read"',
      ["{ read = print, poll = '0s' }"] = "`poll` must be at least",
      ["{ read = print, columns = { 'a' } }"] = "`columns` is for CSV",
    } do
      script(space, ("neap.from(neap.source %s):to(neap.null())"):format(options))
      assert.matches(message, run(space, 2), 1, true)
    end
  end)

  it("holds up no other source, checkpoint or signal while read runs on", function()
    space:write("in.jsonl", custom.numbered(1, 2))
    script(space, [[
      neap.pipeline { timeout = "1h" }
      neap.from(neap.source { read = function() while true do end end }):merge(input())
        :key_by(function() return "all" end)
        :reduce("count", { seed = 0, add = function(count) return count + 1 end })]])
    local child = space:start "run p.lua --data data"
    process.await("the commit", function() return space:neap("get p count all --data data").out == "2\n" end, 60)
    child:signal "TERM"
    assert.equal(0, child.finish().status)
  end)

  it("commits all that read has returned when it is stopped", function()
    script(space, [[
      neap.from(neap.source { read = function(position)
        local n = (position or 0) + 1
        local until_ms = neap.time.now() + 5
        while neap.time.now() < until_ms do end
        say("read", n)
        return { { n = n } }, n
      end, ack = function(n) say("ack", n) end }):to(neap.file "out.jsonl")
      neap.from(neap.source { read = function() end }):to(neap.null())]])
    local child = space:start "run p.lua --data data --follow"
    custom.await_said(child, "ack", 3)
    child:signal "TERM"
    local result = child.finish()
    assert.equal(0, result.status)
    assert.equal(custom.numbered(1, #said(result.err, "read")), space:read "out.jsonl")
    assert.same(said(result.err, "read"), said(result.err, "ack"))
  end)

  it("is read to its present end before a stream joins its table", function()
    space:write("in.jsonl", custom.numbered(3, 3))
    script(space, [[
      local function key(e) return e.n end
      local rows = neap.from(neap.source { read = function(position)
        local n, until_ms = (position or 0) + 1, neap.time.now() + 30
        while n <= 3 and neap.time.now() < until_ms do end
        if n > 3 then return {} end
        return { { n = n } }, n
      end }):key_by(key):to_table "rows"
      input():key_by(key):left_join(rows, function(_, row) return row or "none" end):to(neap.file "out.jsonl")]])
    space:start "run p.lua --follow"
    await_output '{"n":3}\n'
  end)

  describe("under a server", function()
    local VERSIONED = [[
      neap.pipeline { timeout = %q }
      neap.from(neap.source { poll = "20ms", read = function(position)
        local n = (position or 0) + 1
        if n <= %d then return { { n = n } }, n end
        %s
      end }):to(neap.file "out.jsonl")%s]]

    it("shows trouble, and takes new code at each kind of reload", function()
      local server = Server.start(space)
      local function load(timeout, last, ending, more)
        script(space, VERSIONED:format(timeout, last, ending, more or ""))
        server:must "load p.lua"
        await_output(custom.numbered(1, last))
      end
      local function await_trouble(text)
        server:await("p", "to have trouble", function(status)
          local trouble = status.troubles[1]
          return not (text or trouble) or text and trouble and trouble.message:find(text, 1, true)
        end)
      end
      load("1h", 1, "error 'it is down'")
      await_trouble "it is down"
      load("50ms", 2, "while true do end")
      await_trouble "`timeout`"
      load("1h", 3, "return {}", ":to(neap.null())")
      await_trouble(nil)
      load("4s", 4, "while true do end", ":to(neap.null())")
      load("1h", 5, "return {}")
      assert.equal(0, server:status("p").restarts)
    end)

    it("can be reset", function()
      script(space, COUNTING .. " neap.from(neap.tick '1h'):to(neap.null())")
      local server = Server.start(space)
      local expected = custom.numbered(1, 3)
      server:must "load p.lua"
      await_output(expected)
      for _, case in ipairs { { "earliest", 1 }, { "1700000000002", 3 }, { "latest", 4 } } do
        server:must "pause p"
        server:must("reset p --source source --to " .. case[1])
        server:must "resume p"
        expected = expected .. custom.numbered(case[2], 3)
        await_output(expected)
      end
      server:must "load p.lua --set last=4"
      await_output(expected .. custom.numbered(4, 4))
    end)
  end)
end)
