local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local cjson = require "cjson"
local custom = require "tests.support.custom"
local process = require "tests.support.process"

local numbers, range, run, said, script = custom.numbers, custom.range, custom.run, custom.said, custom.script

describe("neap.sink", function()
  local space

  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  it("gets all events in order, at most `count` at a time", function()
    space:write("in.jsonl", custom.numbered(1, 30000))
    script(space, [[
      input():to(neap.sink { count = 70, write = function(values)
        assert(#values > 0 and #values <= 70)
        local found = {}
        for i, value in ipairs(values) do found[i] = value.n end
        say("got", unpack(found))
      end })]])
    assert.same(range(1, 30000), numbers(run(space, 0, ""), "got"))
    assert.same(range(1, 30000), numbers(run(space, 0), "got"))
    assert.same({}, numbers(run(space, 0), "got"))
  end)

  it("gets values as the script made them, and may keep them", function()
    space:write("in.jsonl", '{"b":1.50, "id":7816196644092205130,"none":null,"list":[]}\n')
    script(space, [[
      local Pair = neap.record("Pair", { { "z", "integer" }, { "a", "any" } })
      function Pair:double() return 2 * self.z end
      local kept = {}
      input():flat_map(function(e)
        return { e, Pair { z = 4, a = e }, e.id, neap.null, neap.tombstone, false, "\255", 1 / 0,
          setmetatable({ x = 1 }, {}), { [2.5] = e.list }, "end" }
      end):to(neap.sink { count = 1, write = function(values)
        kept[#kept + 1] = values[1]
        if values[1] ~= "end" then return end
        local e, pair = kept[1], kept[2]
        assert(neap.is_null(e, "none") and e.none == nil and kept[3] == e.id and pair.a.id == e.id)
        assert(kept[4] == neap.null and kept[5] == neap.tombstone and kept[6] == false and kept[7] == "\255")
        assert(kept[8] == 1 / 0 and kept[9].x == 1 and neap.is_array(kept[10][2.5]))
        say("got", pair:double(), kept[3], neap.json.encode(pair))
      end })]])
    assert.same({ '8 7816196644092205130 {"z":4,"a":' .. space:read("in.jsonl"):sub(1, -2) .. "}" },
      said(run(space, 0), "got"))
  end)

  it("gets the meta that a step would", function()
    assert.equal(0, space:neap("queue put q --data data", { stdin = custom.numbered(1, 3) }).status)
    space:write("in.jsonl", custom.numbered(4, 5))
    script(space, [[
      local sink = neap.sink { write = function(values, metas)
        for i, value in ipairs(values) do say("got", neap.json.encode { value, metas[i] }) end
      end }
      local function both(stream) stream:map(function(_, meta) return meta end):to(sink) end
      local queued = neap.from(neap.queue "q")
      both(queued)
      both(input():key_by(function(e) return e.n end))
      both(queued:timestamp(function(e) return 1700000000000 + e.n end):key_by(function() return "k" end)
        :window { size = "1m" }:reduce("sums", { seed = 0, add = function(sum, e) return sum + e.n end }))]])
    local seen = {}
    for _, line in ipairs(said(run(space, 0, "--data data --final"), "got")) do
      local pair = cjson.decode(line)
      assert.same(pair[1], pair[2])
      for name in pairs(pair[2]) do seen[name] = true end
    end
    for name in ("key time source_time source partition offset line eid correlation window_start"):gmatch "%S+" do
      assert(seen[name], name)
    end
  end)

  it("gets encoded events with a format, and makes a dead letter of what is no data", function()
    script(space, [[
      local function sink(word, format)
        return neap.sink { format = format, write = function(values) say(word, unpack(values)) end }
      end
      neap.from(neap.list { { b = "x,y", a = 1 } }):to(sink("csv", "csv")):to(sink("json", "jsonl"))
      neap.from(neap.list { { print }, 2 }):to(sink "values")]])
    local log = run(space, 3, "")
    assert.matches("it is a function, not data", log)
    assert.same({ { '1,"x,y"' }, { '{"a":1,"b":"x,y"}' }, { "2" } },
      { said(log, "csv"), said(log, "json"), said(log, "values") })
  end)

  it("tries a batch again after an error, as it was", function()
    space:write("in.jsonl", custom.numbered(1, 6))
    script(space, [[
      local calls = 0
      input():to(neap.sink { count = 2, write = function(values)
        calls = calls + 1
        say("try", values[1].n)
        values[1].n = 0
        if calls == 2 then error "no luck" end
        if calls == 3 then return nil, "told so" end
      end })]])
    local log = run(space, 0)
    assert.same({ 1, 3, 3, 3, 5 }, numbers(log, "try"))
    assert.matches("sink: p.lua:6: no luck.*told so.*sink works again", log)
  end)

  it("is held to `timeout` for each call, and then gets fewer events", function()
    space:write("in.jsonl", custom.numbered(1, 40))
    script(space, [[
      neap.pipeline { timeout = "100ms" }
      input():to(neap.sink { count = 8, write = function(values)
        while #values > 4 and values[1].n == 1 do end
        local start = os.clock()
        while os.clock() < start + 0.03 do end
        for _, value in ipairs(values) do say("got", value.n) end
      end })]])
    local log = run(space, 0)
    assert.matches("`timeout`", log)
    assert.same(range(1, 40), numbers(log, "got"))
  end)

  it("keeps its events over a signal while it fails, and lets the other sinks go on", function()
    space:write("in.jsonl", custom.numbered(1, 3))
    script(space, [[
      local works = neap.param("works", false)
      input():to(neap.file "out.jsonl"):to(neap.sink { write = function(values)
        assert(works, "it is down")
        for _, value in ipairs(values) do say("got", value.n) end
      end })]])
    local child = space:start "run p.lua --data data"
    custom.await_log(child, "it is down")
    assert.equal(custom.numbered(1, 3), space:read "out.jsonl")
    child:signal "TERM"
    assert.matches("keeps 3 undelivered events", child.finish().err)
    assert.equal(0, child.status)
    assert.same({ 1, 2, 3 }, numbers(run(space, 0, "--data data --set works=true"), "got"))
  end)

  it("takes new code at each kind of reload, also past a call that does not return", function()
    local server = Server.start(space)
    local function load(version, before, after)
      script(space, ([[
        neap.pipeline { timeout = "4s" }
        input():to(neap.sink { write = function(values)
          %s
          for _, value in ipairs(values) do say("got", %d, value.n) end
        end })%s]]):format(before, version, after or ""))
      server:must "load p.lua"
    end
    space:write("in.jsonl", custom.numbered(1, 1))
    load(1, "error 'it is down'")
    server:await("p", "to have trouble", function(status) return status.troubles[1] end)
    load(2, "")
    custom.await_said(server.process, "got", 1)
    load(3, "say('stuck') while true do end", ":to(neap.null())")
    space:append("in.jsonl", custom.numbered(2, 2))
    custom.await_said(server.process, "stuck", 1)
    load(4, "")
    assert.same({ "2 1", "4 2" }, custom.await_said(server.process, "got", 2))
    process.await("the outbox to empty", function() return server:status("p").outboxes[1].waiting == 0 end)
    assert.same({ 0, {} }, { server:status("p").restarts, server:status("p").troubles })
  end)

  it("refuses bad options at load, and a step that shares its variable", function()
    for body, message in pairs {
      ["input():to(neap.sink {})"] = "neap.sink: it needs `write`",
      ["input():to(neap.sink { write = print, count = 0 })"] = "`count` must be from 1",
      ["neap.from(neap.sink { write = print })"] = "neap.sink cannot be a source",
      ["local n = 0; local function f() n = n + 1 end; input():each(f):to(neap.sink { write = f })"] = "outer variable",
    } do
      script(space, body)
      assert.matches(message, run(space, 2), 1, true)
    end
  end)
end)
